package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Storing cells, and finding their versions again. */
class CellTableTest extends StorageTestBase {
  CellTableTest(Source source) {
    super(source);
  }

  @Test
  void keysThatACollationWouldMergeStayApart() {
    List<String> rows =
        List.of(
            "a",
            "A",
            "a ",
            "a\0",
            "\u00e9",
            "e\u0301",
            "ß",
            "ss",
            "😀",
            "😁",
            "'; DROP TABLE x; --",
            "x".repeat(1024));
    List<CellVersion> cells =
        rows.stream()
            .map(row ->
                cell(
                    new CellKey(Bytes.EMPTY, Bytes.utf8(row), Bytes.utf8(row)), 1, Bytes.utf8("1")))
            .toList();
    insert(cells);

    assertThat(
            read(reader -> reader.latest(cells.stream().map(CellVersion::key).toList())).values())
        .containsExactlyInAnyOrderElementsOf(cells);
    assertThat(list(reader -> reader.versions(KeyRange.ALL, false, 100)))
        .isEqualTo(cells.stream().sorted(Comparator.comparing(CellVersion::key)).toList());
  }

  @Test
  void rangesAgreeWithASortedList() {
    Random random = new Random(11);
    Map<CellKey, Long> versions = new HashMap<>();
    List<CellVersion> cells =
        Stream.generate(() -> randomKey(random))
            .limit(600)
            .map(key ->
                cell(
                    key,
                    versions.merge(key, 1L, Long::sum),
                    random.nextInt(5) == 0 ? null : Bytes.utf8("" + random.nextInt())))
            .toList();
    insert(cells);
    List<CellVersion> sorted =
        cells.stream()
            .sorted(Comparator.comparing(CellVersion::key).thenComparingLong(CellVersion::version))
            .toList();

    for (int round = 0; round < 150; round++) {
      KeyRange range = new KeyRange(randomKey(random), round % 5 == 0 ? null : randomKey(random));
      boolean descending = random.nextBoolean();
      int limit = 1 + random.nextInt(80);
      assertThat(list(reader -> reader.versions(range, descending, limit)))
          .as("%s", range)
          .isEqualTo(
              (descending ? sorted.reversed() : sorted)
                  .stream()
                      .filter(cell ->
                          cell.key().compareTo(range.from()) >= 0
                              && (range.to() == null || cell.key().compareTo(range.to()) < 0))
                      .limit(limit)
                      .toList());
    }
    List<CellVersion> paged = new ArrayList<>();
    while (paged.addAll(
        read(
            reader -> reader.outline(KeyRange.ALL, paged.isEmpty() ? null : paged.getLast(), 7)))) {
      assertThat(paged.size()).isLessThanOrEqualTo(sorted.size());
    }
    assertThat(paged).isEqualTo(sorted.stream().map(cell -> cell.withBody(null)).toList());
    Map<CellKey, CellVersion> heads = read(reader -> reader.latest(List.copyOf(versions.keySet())));
    assertThat(heads)
        .hasSameSizeAs(versions)
        .allSatisfy((key, head) -> assertThat(head.version()).isEqualTo(versions.get(key)));
  }

  @Test
  void latestVersionsAreFoundAmongWideRowsAndLongHistories() {
    Random random = new Random(17);
    Map<CellKey, CellVersion> latest = new HashMap<>();
    List<CellVersion> cells = new ArrayList<>();
    List<List<CellKey>> kinds = new ArrayList<>();
    for (int[] shape : new int[][] {{150, 1, 1}, {12, 40, 2}, {12, 1, 60}, {40, 3, 3}}) {
      List<CellKey> keys = new ArrayList<>();
      for (int cell = 0; cell < shape[0] * shape[1]; cell++) {
        CellKey row = key(kinds.size() + "/" + cell / shape[1]);
        CellKey key = new CellKey(row.token(), row.row(), Bytes.ofLong(cell));
        keys.add(key);
        if (random.nextInt(10) == 0) {
          cells.add(cell(key, -position, Bytes.utf8("1"))); // What an erasure leaves.
        }
        for (int version = 1, last = random.nextInt(shape[2] + 1); version <= last; version++) {
          cells.add(cell(key, version, Bytes.utf8("" + version)));
          latest.put(key, cells.getLast());
        }
      }
      kinds.add(keys);
    }
    kinds.add(kinds.stream().flatMap(List::stream).toList());
    insert(cells);

    FewCellsReader few = new FewCellsReader();
    for (int round = 0; round < 60; round++) {
      List<CellKey> kind = kinds.get(round % kinds.size());
      List<CellKey> keys =
          random
              .ints(1 + random.nextInt(1 << random.nextInt(10)), 0, kind.size())
              .mapToObj(kind::get)
              .toList();
      Map<CellKey, CellVersion> expected = new HashMap<>(latest);
      expected.keySet().retainAll(Set.copyOf(keys));
      assertThat(this.<Map<CellKey, CellVersion>>read(reader -> reader.latest(keys)))
          .isEqualTo(expected);
      assertThat(this.<Map<CellKey, CellVersion>>read(reader -> few.latest(reader, keys)))
          .isEqualTo(expected);
    }
  }

  @Test
  void aFewCellsAtATimeCostHardlyMoreRowsThanOneAtATime() {
    assumeFalse(database.engine().equals("sqlite"), "it does not count the rows that it reads");
    List<CellKey> keys = IntStream.range(0, 8).mapToObj(i -> key("r" + i)).toList();
    insert(IntStream.range(0, 800).mapToObj(i -> cell(keys.get(i % 8), 1 + i / 8, null)).toList());
    long singly = rowsRead(reader -> reader.latestOfEach(keys));
    assertThat(rowsRead(reader -> reader.latest(keys))).isGreaterThan(2 * singly);

    FewCellsReader few = new FewCellsReader();
    long rows = 0;
    for (int call = 0; call < 100; call++) {
      rows += rowsRead(reader -> few.latest(reader, keys));
    }
    assertThat(rows).isLessThan(120 * singly);
  }

  @Test
  void aServerReadsFewRowsOfALongHistoryOrAWideRow() {
    assumeFalse(database.engine().equals("sqlite"), "it does not count the rows that it reads");
    CellKey hot = key("hot");
    CellKey wide = key("wide");
    List<CellVersion> cells = new ArrayList<>();
    for (int i = 1; i <= 4000; i++) {
      cells.add(cell(hot, i, null));
      cells.add(cell(new CellKey(wide.token(), wide.row(), Bytes.utf8("c" + i)), 1, null));
    }
    insert(cells);
    List<CellKey> absent = IntStream.range(0, 20).mapToObj(i -> key("r" + i)).toList();

    for (List<CellKey> some : List.of(List.of(hot), List.of(wide), List.of(hot, wide))) {
      for (int others : new int[] {1, 20}) {
        List<CellKey> keys = Stream.concat(some.stream(), absent.stream().limit(others)).toList();
        assertThat(rowsRead(reader -> reader.latest(keys))).as("%s", keys).isLessThan(300);
      }
    }
    assertThat(rowsRead(reader -> reader.latest(List.of(hot, hot)))).isLessThan(100);
    assertThat(rowsRead(reader -> reader.asOf(hot, 5))).isLessThan(100);
    assertThat(rowsRead(reader -> reader.version(hot, 1))).isLessThan(100);
  }

  private long rowsRead(Read<?> work) {
    Read<Long> count =
        reader ->
            reader
                .sql()
                .query("SHOW SESSION STATUS LIKE 'Handler_read%'", row -> row.getLong(2))
                .stream()
                .reduce(0L, Long::sum);
    return read(reader -> {
      long before = count.run(reader);
      work.run(reader);
      return count.run(reader) - before;
    });
  }

  @Test
  void bodiesComeBackWholeOnBothSidesOfEachLimit() {
    Random random = new Random(3);
    List<CellVersion> cells = new ArrayList<>();
    for (int size :
        new int[] {
          1,
          8192,
          8193,
          113_000,
          113_001,
          (1 << 20) - 1,
          1 << 20,
          1 << 20,
          1 << 20,
          1 << 20,
          (1 << 20) + 1,
          2 << 20,
          JsonText.MAX_BODY_BYTES
        }) {
      byte[] body = new byte[size];
      random.nextBytes(body);
      cells.add(cell(key("big"), cells.size() + 1, Bytes.wrap(body)));
    }
    insert(cells);

    assertThat(
            list(reader ->
                reader.loadUpTo(reader.history(key("big"), Long.MAX_VALUE, 100), Long.MAX_VALUE)))
        .isEqualTo(cells.reversed());
    assertThat(
            list(reader -> reader.loadUpTo(reader.history(key("big"), Long.MAX_VALUE, 100), 100)))
        .containsExactly(cells.getLast());

    database.write(sql -> TABLE.delete(sql, cells.stream().map(Slot::of).toList()));
    assertThat(
            database.<List<Long>>read(
                sql -> sql.query("SELECT COUNT(*) FROM " + TABLE.chunks(), row -> row.getLong(1))))
        .containsExactly(0L);
    assertThatThrownBy(() -> read(reader -> reader.load(cells.getLast().withBody(null))))
        .hasMessageContaining("gone");
  }

  @Test
  void aBodyInTheLargerChunksOfFormat1IsRead() {
    byte[] body = new byte[(2 << 20) + 5];
    new Random(4).nextBytes(body);
    CellVersion cell = cell(key("big"), 1, Bytes.wrap(body));
    database.write(sql -> {
      for (int from = 0; from < body.length; from += 1 << 20) {
        byte[] chunk = Arrays.copyOfRange(body, from, Math.min(body.length, from + (1 << 20)));
        sql.update(
            "INSERT INTO " + TABLE.chunks() + " VALUES (1, 1, ?, ?)",
            from >> 20,
            Bytes.wrap(chunk));
      }
    });
    assertThat(this.<CellVersion>read(reader -> reader.load(cell.withBody(null)))).isEqualTo(cell);
  }

  @Test
  void versionsAreFoundByNumberTimeAndPosition() {
    List<CellVersion> cells =
        LongStream.of(1, 2, 5, 9)
            .mapToObj(version -> cell(key("k"), version, Bytes.utf8("" + version)))
            .toList();
    insert(cells);

    assertThat(one(reader -> reader.version(key("k"), 5))).contains(cells.get(2));
    assertThat(one(reader -> reader.version(key("k"), 4))).isEmpty();
    assertThat(one(reader -> reader.asOf(key("k"), 2))).contains(cells.get(1));
    assertThat(one(reader -> reader.asOf(key("k"), 0))).isEmpty();
    assertThat(this.<Long>read(reader -> reader.versionBelow(key("k"), 9, 2))).isEqualTo(2);
    assertThat(list(reader -> reader.filed(1, 1, 3, 10))).isEqualTo(cells.subList(1, 3));
    assertThat(list(reader -> reader.stored(1, 2, 10))).isEqualTo(cells.subList(2, 4));
    assertThatThrownBy(() -> insert(List.of(cell(key("k"), 5, null))))
        .isInstanceOf(ProblemException.class);
  }

  @Test
  void anyMomentOfALongHistoryIsFoundByItsTime() {
    Random random = new Random(5);
    CellKey widest =
        new CellKey(
            Bytes.utf8("t".repeat(512)),
            Bytes.utf8("r".repeat(1024)),
            Bytes.utf8("c".repeat(1400)));
    List<CellVersion> cells = new ArrayList<>();
    for (long i = 1, version = 0, time = 1; i <= 40; i++) {
      version += random.nextInt(8) == 0 ? 1L << random.nextInt(50) : 1;
      time = random.nextBoolean() ? time : 2 * i;
      cells.add(
          new CellVersion(
              widest, version, 1, 2 * i, time, 2 * i - 2, 0, Lifetime.Source.UNRECORDED, 0, null));
    }
    insert(cells);

    LongStream.rangeClosed(0, 81)
        .forEach(time ->
            assertThat(one(reader -> reader.asOf(widest, time)))
                .isEqualTo(cells.reversed().stream().filter(it -> it.time() <= time).findFirst()));
  }

  private static CellKey randomKey(Random random) {
    List<Bytes> alphabet =
        Stream.of("", "00", "0000", "61", "6100", "6120", "80", "ff")
            .map(hex -> Bytes.wrap(HexFormat.of().parseHex(hex)))
            .toList();
    return new CellKey(
        alphabet.get(random.nextInt(8)),
        alphabet.get(random.nextInt(8)),
        alphabet.get(random.nextInt(3)));
  }
}

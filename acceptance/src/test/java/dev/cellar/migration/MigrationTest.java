package dev.cellar.migration;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.raft.LogRepair;
import dev.cellar.raft.SegmentBytes;
import dev.cellar.raft.SegmentFile;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.Sql;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys.Log.CorruptionPolicy;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The migration by itself, on what release 0.1.0 left, with no node started. */
class MigrationTest {
  /** The format's byte and Smile's own header, with which every record of format 1 begins. */
  private static final String OLD_RECORD = "\u0001:)\n";

  private final List<Database> opened = new ArrayList<>();

  @AfterEach
  void close() {
    opened.forEach(Database::close);
  }

  @Test
  void everyRecordIsConvertedAndNoEntryIsAppliedOrMoved() throws Exception {
    Released released = Released.unpack("sqlite");
    Map<String, Object> entries = new HashMap<>();
    List<Long> applied = new ArrayList<>();
    for (String node : List.of(released.leader(), released.followers().getFirst())) {
      Migration migration = migration(released, node);
      Map<String, LogEntryProto> before = entries(migration.data());
      applied.add(applied(migration));
      assertThat(contents(migration).values()).anyMatch(it -> it.contains(OLD_RECORD));

      migration.run(_ -> {});

      contents(migration)
          .forEach((name, it) -> assertThat(it.indexOf(OLD_RECORD)).as(name).isNegative());
      assertThat(applied(migration)).isEqualTo(applied.getLast());
      Map<String, LogEntryProto> after = entries(migration.data());
      assertThat(after.keySet()).hasSizeGreaterThan(20).isEqualTo(before.keySet());
      after.forEach((place, entry) -> {
        if (entry.hasStateMachineLogEntry()) {
          assertThat(entry.getStateMachineLogEntry().getLogData().byteAt(0))
              .isEqualTo((byte) WireCodec.FORMAT);
          assertThat(entries.computeIfAbsent(place, _ -> entry)).isEqualTo(entry);
        } else {
          assertThat(entry).isEqualTo(before.get(place));
        }
      });
    }
    assertThat(applied).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sqlite", "mysql"})
  void itGoesOnAfterBeingStoppedAtAnyStep(String fixture) throws Exception {
    Released once = Released.unpack(fixture);
    Migration whole = migration(once, once.leader());
    List<String> lines = new ArrayList<>();
    whole.run(lines::add);
    assertThat(lines.getFirst()).contains("step 1 of " + (lines.size() - 1));
    assertThat(lines.getLast()).isEqualTo("upgraded to format 2");

    Migration stopped = migration(Released.unpack(fixture), once.leader());
    Path identity = stopped.data().resolve("raft/identity");
    Path catalog = stopped.data().resolve("raft/catalog");
    // Each attempt repeats what it likes, and is stopped once it has got one step further.
    for (int left = lines.size() - 2; left > 0; left--) {
      Consumer<String> stopping = stoppingWith(left);
      assertThatThrownBy(() -> stopped.run(stopping)).isInstanceOf(CancellationException.class);
      assertThat(Files.readAllBytes(identity)[0])
          .as("the old build, which reads the identity first, refuses what is partly converted")
          .isGreaterThanOrEqualTo(Files.readAllBytes(catalog)[0]);
    }
    stopped.run(_ -> {});

    assertThat(contents(stopped)).isEqualTo(contents(whole));
    stopped.run(line -> assertThat(line).as("work after the end").isNull());
  }

  @Test
  void newRowsGetTheDefaultsOfALoadAndOldRowsDoNot() throws Exception {
    for (DatabaseServer.Engine engine : DatabaseServer.engines()) {
      Released released = Released.unpack("mysql");
      String node = released.leader();
      Database database = Database.connect(released.load(node, DatabaseServer.shared(engine)));
      opened.add(database);
      new Migration(released.data(node), database, released.address(node), false).run(_ -> {});
      String name =
          database.unverified(Sql::tables).stream()
              .filter(it -> it.startsWith("cells_"))
              .sorted()
              .findFirst()
              .orElseThrow();
      CellTable table = new CellTable(1, name, "no chunks");
      CellKey key = new CellKey(Bytes.utf8("t"), Bytes.utf8("new"), Bytes.utf8("BASE"));
      CellVersion first =
          new CellVersion(
              key,
              1,
              Long.MAX_VALUE,
              5,
              5,
              CellVersion.NOTHING,
              0,
              Lifetime.Source.ofCode(0),
              1,
              Bytes.utf8("1"));

      List<CellVersion> rows =
          database.unverified(sql -> {
            table.insert(sql, List.of(first));
            return new CellReader(sql, table).stored(0, 0, 100_000);
          });

      assertThat(rows.getLast()).isEqualTo(first);
      assertThat(rows.subList(0, rows.size() - 1))
          .isNotEmpty()
          .allMatch(it -> it.replaces() == CellVersion.UNRECORDED);
    }
  }

  @Test
  void aTornLastEntryAndAHalfWrittenCopyDoNotStopIt() throws Exception {
    Released released = Released.unpack("sqlite");
    Migration migration = migration(released, released.leader());
    Path segment = segmentWith(migration.data(), "never acknowledged");
    byte[] bytes = Files.readAllBytes(segment);
    int tear = new String(bytes, ISO_8859_1).indexOf("acknowledged");
    Arrays.fill(bytes, tear, bytes.length, (byte) 0);
    Files.write(segment, bytes);
    Files.write(Path.of(segment + ".tmp"), Arrays.copyOf(bytes, 100));

    migration.run(_ -> {});

    Path converted = segmentWith(migration.data(), "never ");
    assertThat(read(converted)).doesNotContain(OLD_RECORD).contains("tail-2", "never \0\0\0");
    assertThat(Path.of(converted + ".tmp")).doesNotExist();
    assertThat(read(converted).indexOf("never ") % SegmentBytes.SECTOR)
        .as("its place among the sectors")
        .isEqualTo((tear - 6) % SegmentBytes.SECTOR);
    assertThat(LogRepair.run(converted.getParent(), 0)).as("damage").isEmpty();
    assertThat(read(converted)).contains("tail-2").doesNotContain("never ");
  }

  /** The log's repair keeps such entries where the damage lies among applied ones. */
  @Test
  void entriesBeyondDamageAreConvertedToo() throws Exception {
    Released released = Released.unpack("sqlite");
    Migration migration = migration(released, released.leader());
    Path segment = segmentWith(migration.data(), "tail-1");
    Files.writeString(segment, read(segment).replaceFirst("tail-1", "broken"), ISO_8859_1);

    migration.run(_ -> {});

    SegmentFile converted =
        SegmentFile.in(segmentWith(migration.data(), "broken").getParent()).getLast();
    SegmentBytes content = converted.read();
    assertThat(content.frames().getLast().from())
        .isGreaterThan(read(converted.path()).indexOf("broken"));
    assertThat(
            content.frames().stream()
                .map(content::entry)
                .filter(LogEntryProto::hasStateMachineLogEntry))
        .allMatch(
            entry -> entry.getStateMachineLogEntry().getLogData().byteAt(0) == WireCodec.FORMAT);
  }

  @Test
  void anotherNodesDatabaseIsLeftAlone() throws Exception {
    Released released = Released.unpack("sqlite");
    Migration other = migration(released, released.leader());
    Map<String, String> before = contents(other);
    String node = released.followers().getFirst();

    for (Migration wrong :
        List.of(
            new Migration(released.data(node), other.database(), released.address(node), true),
            new Migration(
                Folders.temporary("empty"), other.database(), released.address(node), true),
            new Migration(Folders.temporary("empty"), other.database(), other.address(), false))) {
      assertThatThrownBy(() -> wrong.run(_ -> {})).hasMessageContaining("belongs to another node");
    }

    assertThat(contents(other)).isEqualTo(before);
    assertThat(Files.readAllBytes(released.data(node).resolve("raft/identity"))[0]).isOne();
  }

  @Test
  void aDatabaseWhoseDataDirectoryWasLostIsUpgradedAlone() throws Exception {
    Released released = Released.unpack("sqlite");
    Migration old = migration(released, released.leader());

    new Migration(Folders.temporary("empty"), old.database(), old.address(), true).run(_ -> {});

    assertThat(old.database().owner().orElseThrow().format()).isEqualTo(OwnerStamp.FORMAT);
  }

  @Test
  void theBytesOfErasedRowsLeaveSqlitesFiles() throws Exception {
    Released released = Released.unpack("sqlite");
    Path data = released.data(released.leader());
    assertThat(sqliteFiles(data)).contains("secret-of-bob");

    migration(released, released.leader()).run(_ -> {});

    assertThat(sqliteFiles(data)).doesNotContain("secret-of-bob").contains("secret-of-dee");
  }

  private Migration migration(Released released, String node) throws Exception {
    Path file = released.data(node).resolve("cellar.db");
    opened.add(
        Files.exists(file)
            ? Database.embedded(file)
            : Database.connect(
                released.load(node, DatabaseServer.shared(DatabaseServer.engines().getFirst()))));
    return new Migration(released.data(node), opened.getLast(), released.address(node), false);
  }

  /** Stops a migration when so many steps are left. */
  private static Consumer<String> stoppingWith(int left) {
    return line -> {
      Matcher step = Pattern.compile("step (\\d+) of (\\d+)").matcher(line);
      if (step.find() && Integer.parseInt(step.group(2)) - Integer.parseInt(step.group(1)) < left) {
        throw new CancellationException();
      }
    };
  }

  private static long applied(Migration migration) {
    return migration
        .database()
        .unverified(sql -> sql.query("SELECT applied FROM cellar_node", row -> row.getLong(1)))
        .getFirst();
  }

  /** Every file under {@code raft} and every table, by name, with one character for each byte. */
  private static Map<String, String> contents(Migration migration) throws IOException {
    Map<String, String> contents = new TreeMap<>();
    for (Path file : files(migration.data().resolve("raft"))) {
      contents.put(migration.data().relativize(file).toString(), read(file));
    }
    for (String table : migration.database().unverified(Sql::tables)) {
      List<String> rows =
          migration
              .database()
              .unverified(sql ->
                  sql.query(
                      "SELECT * FROM " + table,
                      row -> {
                        StringBuilder text = new StringBuilder();
                        for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
                          Object value = row.getObject(i);
                          text.append(
                                  value == null || value instanceof Number
                                      ? String.valueOf(value)
                                      : text(Sql.bytes(row, i)))
                              .append('|');
                        }
                        return text.toString();
                      }));
      contents.put(table, String.join("\n", rows.stream().sorted().toList()));
    }
    return contents;
  }

  /** The entries that Ratis reads, by the start of their group's UUID, their term and index. */
  private static Map<String, LogEntryProto> entries(Path data) throws IOException {
    Map<String, LogEntryProto> entries = new HashMap<>();
    for (Path file : files(data.resolve("raft"))) {
      LogSegmentPath segment = LogSegmentPath.matchLogSegment(file);
      if (segment != null) {
        String group = file.getParent().getParent().getFileName().toString().substring(0, 8);
        LogSegment.readSegmentFile(
            file.toFile(),
            segment.getStartEnd(),
            SizeInBytes.valueOf("32MB"),
            CorruptionPolicy.EXCEPTION,
            null,
            entry -> entries.put(group + " " + entry.getTerm() + " " + entry.getIndex(), entry));
      }
    }
    return entries;
  }

  private static Path segmentWith(Path data, String text) throws IOException {
    return files(data.resolve("raft")).stream()
        .filter(file -> file.toString().contains("log_inprogress") && read(file).contains(text))
        .findFirst()
        .orElseThrow();
  }

  private static String sqliteFiles(Path data) {
    return read(data.resolve("cellar.db")) + read(data.resolve("cellar.db-wal"));
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.filter(Files::isRegularFile).toList();
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file, ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String text(Bytes bytes) {
    return new String(bytes.array(), ISO_8859_1);
  }
}

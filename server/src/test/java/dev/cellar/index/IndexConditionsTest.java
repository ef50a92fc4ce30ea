package dev.cellar.index;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** The key layout and the query plan, against a sorted map in the place of a datastore. */
class IndexConditionsTest {
  private static final FieldSampler SAMPLER = new FieldSampler(Samples.FIELDS);

  @Property(seed = "7", tries = 150)
  void pagesHaveEachMatchOnceAndInOrder(
      @ForAll long seed, @ForAll boolean ranged, @ForAll boolean longValues) {
    Samples samples = new Samples(new Random(seed), longValues);
    IndexDefinition definition = IndexDefinition.checked("BASE", Samples.FIELDS, ranged, List.of());
    Map<String, JsonNode> bodies = new HashMap<>();
    TreeMap<CellKey, CellVersion> entries = new TreeMap<>();
    for (int i = 0; i < 80; i++) {
      CellVersion cell = cell("row" + i, samples.body());
      bodies.put("row" + i, JsonFields.tree(cell.body()));
      new EntryLayout(definition).forEachKey(SAMPLER.sample(cell), key -> entries.put(key, cell));
    }
    assertThat(entries.keySet())
        .isNotEmpty()
        .allMatch(key ->
            key.token().length() <= DatastoreSettings.MAX_TOKEN_BYTES
                && key.row().length() <= CellKey.MAX_NAME_BYTES);
    for (int i = 0; i < 20; i++) {
      Question question = samples.question(ranged);
      IndexConditions where =
          IndexConditions.of(definition, FilterParser.parse(Bytes.utf8(question.json())));
      int limit = 1 + samples.random().nextInt(samples.random().nextBoolean() ? 3 : 30);
      assertThat(pages(where, entries, question.descending(), limit, samples.random()))
          .as("%s by %d", question, limit)
          .isEqualTo(question.answer(bodies));
    }
  }

  private static List<String> pages(
      IndexConditions where,
      NavigableMap<CellKey, CellVersion> entries,
      boolean descending,
      int limit,
      Random random) {
    SortedPage.Hits hits = (ranges, most) -> scan(where, entries, descending, ranges, most, random);
    List<String> rows = new ArrayList<>();
    CellKey boundary = null;
    CellVersion given = null;
    do {
      SortedPage.Picked page =
          new SortedPage(where, where.ranges(descending), hits, descending, limit)
              .pick(boundary, given);
      assertThat(page.cells()).hasSizeLessThanOrEqualTo(limit);
      page.cells().forEach(cell -> rows.add(cell.key().row().text()));
      boundary = page.boundary();
      given = page.given() == null ? null : page.cells().getLast();
    } while (boundary != null);
    return rows;
  }

  /** Sometimes it stops early, at an entry or between two ranges, as a real scan may. */
  private static PageFiller.Filled scan(
      IndexConditions where,
      NavigableMap<CellKey, CellVersion> entries,
      boolean descending,
      List<KeyRange> ranges,
      int limit,
      Random random) {
    List<CellVersion> cells = new ArrayList<>();
    List<CellKey> places = new ArrayList<>();
    for (KeyRange range : ranges) {
      if (random.nextInt(10) == 0) {
        return new PageFiller.Filled(cells, places, ReadEntries.start(range, descending));
      }
      var within = entries.subMap(range.from(), true, range.to(), false);
      for (CellKey key : descending ? within.descendingKeySet() : within.keySet()) {
        if (cells.size() == limit || random.nextInt(20) == 0) {
          return new PageFiller.Filled(cells, places, descending ? key.successor() : key);
        }
        if (key.equals(where.place(SAMPLER.sample(entries.get(key)), descending))) {
          cells.add(entries.get(key));
          places.add(key);
        }
      }
    }
    return new PageFiller.Filled(cells, places, null);
  }

  @Test
  void severalLargeArraysGiveOneEntryForEachValueOfTheFirst() {
    String numbers = IntStream.range(0, 5000).boxed().toList().toString();
    CellVersion cell = cell("row", "{\"a\":%1$s,\"b\":{\"c\":%1$s},\"d\":%1$s}".formatted(numbers));
    List<CellKey> keys = new ArrayList<>();
    new EntryLayout(IndexDefinition.checked("BASE", Samples.FIELDS, false, List.of()))
        .forEachKey(SAMPLER.sample(cell), keys::add);
    assertThat(keys).hasSize(5000).doesNotHaveDuplicates();
  }

  @Test
  void aChangeToAnotherFieldWritesNoEntry() {
    EntryMaker maker =
        new EntryMaker(
            IndexDefinition.checked("BASE", List.of("a"), false, List.of()),
            DatastoreSettings.of(Partitioning.HASH, 1));
    var before = SAMPLER.sample(cell("row", "{\"a\":[1,2],\"z\":1}"));
    List<IndexEntry> writes = new ArrayList<>();
    maker.between(
        before, SAMPLER.sample(cell("row", "{\"a\":[2,1.0],\"z\":2}")), 9, 9, writes::add);
    assertThat(writes).isEmpty();
    maker.between(before, SAMPLER.sample(cell("row", "{\"a\":[2,3]}")), 9, 9, writes::add);
    assertThat(writes).extracting(IndexEntry::dead).containsExactly(false, true);
  }

  private static CellVersion cell(String row, String body) {
    Bytes bytes = Bytes.utf8(body);
    return new CellVersion(
        new CellKey(Bytes.EMPTY, Bytes.utf8(row), Bytes.utf8("BASE")),
        1,
        1,
        1,
        0,
        bytes.length(),
        bytes);
  }
}

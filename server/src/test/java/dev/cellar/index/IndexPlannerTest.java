package dev.cellar.index;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterParser;
import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class IndexPlannerTest {
  private static final Bytes BASE = Bytes.utf8("BASE");
  private static final List<IndexDescriptor> INDEXES =
      List.of(
          index("city", false, List.of(), "city"),
          index("city-fare", false, List.of("driver", "pay.tip"), "city", "fare"),
          index("time", true, List.of(), "time"));

  @Test
  void theIndexThatUsesMostConditionsIsChosenUnlessAnotherGivesTheOrder() {
    assertThat(chosen("{'city':1}", null)).isEqualTo("city");
    assertThat(chosen("{'city':1,'fare':{'gt':1},'x':1}", null)).isEqualTo("city-fare");
    assertThat(chosen("{'city':1}", "fare")).isEqualTo("city-fare");
    assertThat(chosen("{'city':{'in':[1,2]}}", "fare")).isEqualTo("city unordered");
    assertThat(chosen("{'city':{'in':[1,2]}}", "city")).isEqualTo("city unordered");
    assertThat(chosen("{'city':1,'time':{'gt':1}}", "time")).isEqualTo("time");
    assertThat(chosen("{'time':{'exists':true}}", "time")).isEqualTo("time");
  }

  @Test
  void noIndexIsChosenThatMayLackAMatch() {
    for (String where :
        List.of(
            "{}",
            "{'fare':1}",
            "{'city':{'gt':1}}",
            "{'city':{'ne':1}}",
            "{'time':{'exists':false}}",
            "{'time':{'contains':'a'}}",
            "{'$or':[{'city':1},{'x':1}]}")) {
      assertThat(chosen(where, "time")).as(where).isEqualTo("none");
    }
    assertThat(IndexPlanner.choose(INDEXES, Bytes.utf8("NOTES"), filter("{'city':1}"), null, null))
        .isEmpty();
  }

  @Test
  void aReadIsCoveredOnlyIfTheEntriesHaveEveryPath() {
    assertThat(covered("{'city':1,'pay.tip':0}", "driver.id")).isTrue();
    assertThat(covered("{'city':1}", "fare")).isTrue();
    assertThat(covered("{'city':1}", "pay")).isFalse();
    assertThat(covered("{'city':1}", "drivers")).isFalse();
    assertThat(covered("{'city':1,'$not':{'x':1}}", "fare")).isFalse();
  }

  @Test
  void theWantedIndexHasEqualitiesThenTheOrderThenRanges() {
    FieldPath time = FieldPath.parse("time");
    assertThat(IndexPlanner.wanted(BASE, filter("{'fare':{'gt':1},'city':1}"), time))
        .contains(new IndexDefinition(BASE, List.of("city", "time", "fare"), false, null));
    assertThat(IndexPlanner.wanted(BASE, filter("{'fare':{'gt':1}}"), null))
        .contains(new IndexDefinition(BASE, List.of("fare"), true, null));
    assertThat(IndexPlanner.wanted(BASE, filter("{'a':{'ne':1}}"), time)).isEmpty();
  }

  @Property(seed = "5", tries = 300)
  void anExcerptHasWhatTheBodyHasAtEveryPathThatItCovers(@ForAll long seed) {
    Random random = new Random(seed);
    List<FieldPath> paths =
        Stream.of("a", "b", "a.a", "a.b", "a\\.b", "b.a.b", "a.b.a").map(FieldPath::parse).toList();
    Excerpt excerpt = Excerpt.of(random.ints(2, 0, paths.size()).mapToObj(paths::get).toList());
    FieldExtractor covered = new FieldExtractor(paths.stream().filter(excerpt::covers).toList());
    Bytes body = Bytes.utf8(value(random, 4));

    Bytes cut = JsonText.checkBody(Bytes.wrap(excerpt.cut(body, 1 << 20)));
    assertThat(covered.values(JsonSlice.of(cut)).toString())
        .isEqualTo(covered.values(JsonSlice.of(body)).toString());
    assertThat(excerpt.cut(body, cut.length() - 1)).isNull();
  }

  private static String value(Random random, int depth) {
    List<String> names = List.of("a", "b", "\\u0061", "a.b", "b.a", "z", "a.\\ud800\\\"");
    Stream<String> inner = Stream.generate(() -> value(random, depth - 1)).limit(random.nextInt(5));
    return switch (depth == 0 ? 0 : random.nextInt(6)) {
      case 0 -> Integer.toString(random.nextInt(100));
      case 1 -> inner.collect(Collectors.joining(",", "[", "]"));
      default ->
          inner
              .map(it -> '"' + names.get(random.nextInt(names.size())) + "\": " + it)
              .collect(Collectors.joining(",", "{", "}"));
    };
  }

  private static String chosen(String where, String orderBy) {
    return IndexPlanner.choose(
            INDEXES, BASE, filter(where), orderBy == null ? null : FieldPath.parse(orderBy), null)
        .map(plan -> plan.index().name() + (plan.ordered() ? "" : " unordered"))
        .orElse("none");
  }

  private static boolean covered(String where, String select) {
    return IndexPlanner.choose(INDEXES, BASE, filter(where), null, List.of(FieldPath.parse(select)))
        .orElseThrow()
        .covered();
  }

  private static Filter filter(String where) {
    return FilterParser.parse(Bytes.utf8(where.replace('\'', '"')));
  }

  private static IndexDescriptor index(
      String name, boolean ranged, List<String> include, String... fields) {
    DatastoreDescriptor any =
        new DatastoreDescriptor(
            1,
            DatastoreNames.index("t", name),
            0,
            DatastoreDescriptor.State.READY,
            1,
            DatastoreSettings.of(Partitioning.HASH, 1),
            Map.of(),
            List.of());
    return new IndexDescriptor(
        any, any, IndexDefinition.checked("BASE", List.of(fields), ranged, include), 0, true);
  }
}

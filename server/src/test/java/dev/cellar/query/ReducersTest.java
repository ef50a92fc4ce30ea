package dev.cellar.query;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.error.ProblemException;
import dev.cellar.http.PageCursors;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonText;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.Rig;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What queries make of cells, with no cluster. Single quotes stand for double. */
class ReducersTest {
  private static final String ALL_OF_V =
      "'values':{'c':{'count':'v'},'s':{'sum':'v'},'l':{'min':'v'},'m':{'max':'v'},'a':{'avg':'v'}}";

  /** Gives one cell at each advance, and keeps its place in a cursor's count of bytes. */
  private static final class Listed implements CellSource {
    final List<CellVersion> cells;
    final long millis;
    int next;

    Listed(List<CellVersion> cells, QueryCursor after, long millis) {
      this.cells = cells;
      this.millis = millis;
      next = after == null ? 0 : (int) after.place().bytes();
    }

    @Override
    public void advance(Reducer reducer) {
      Deadline.inMillis(millis).pause(millis);
      reducer.add(cells.get(next++));
    }

    @Override
    public Place rest() {
      return next == cells.size()
          ? null
          : new Place(snapshot(), List.of(ScanPlace.at(KeyRange.ALL)), null, next);
    }

    @Override
    public Place again() {
      return new Place(snapshot(), List.of(ScanPlace.at(KeyRange.ALL)), null, 0);
    }

    @Override
    public Snapshot snapshot() {
      return new Snapshot(1, 1, false);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          0.1;0.2;9007199254740993 => {'c':3,'s':9007199254740993.3,'l':0.1,'m':9007199254740993,'a':3002399751580331.1}
          1.0;1;1e0 => {'c':3,'s':3.0,'l':1,'m':1,'a':1.0}
          1;0;0 => {'c':3,'s':1,'l':0,'m':1,'a':0.3333333333333333333333333333333333}
          null;[] => {'c':0,'s':null,'l':null,'m':null,'a':null}
          'b';true;[2,[4]];{'x':1} => {'c':5,'s':6,'l':true,'m':'b','a':3}
          """)
  void totalsAreExactAndSkipWhatTheyCannotUse(String values, String expected) {
    List<String> bodies = Stream.of(values.split(";", -1)).map(it -> "{'v':" + it + "}").toList();
    String whole = "[{'key':{},'values':" + expected + "}]";
    assertThat(aggregate(ALL_OF_V, bodies)).isEqualTo(whole);
    assertThat(aggregate(ALL_OF_V, bodies.reversed())).isEqualTo(whole);
  }

  @Test
  void groupsKeepMissingAndNullApartAndAnArrayJoinsEachOfItsElements() {
    List<String> bodies =
        List.of("{'k':[1.0,'a',1]}", "{}", "{'k':null}", "{'k':1}", "{'k':[]}", "7");
    assertThat(aggregate("'groupBy':['k'],'values':{'n':{'count':true}}", bodies))
        .isEqualTo(
            "[{'key':{},'values':{'n':3}},{'key':{'k':null},'values':{'n':1}},"
                + "{'key':{'k':1},'values':{'n':2}},{'key':{'k':'a'},'values':{'n':1}}]");
  }

  @Test
  void tooManyGroupsAndHugeNumbersAreRefused() {
    List<Integer> many = IntStream.range(0, 5000).boxed().toList();
    assertThat(aggregate("'groupBy':['a','b']", List.of("{'a':%s,'b':[1,2]}".formatted(many))))
        .contains("{'a':4999,'b':2}");
    assertThatThrownBy(() ->
            aggregate("'groupBy':['a','b']", List.of("{'a':%s,'b':%s}".formatted(many, many))))
        .hasMessageContaining("10000 groups");
    assertThatThrownBy(
            () -> aggregate("'groupBy':['a']", List.of("{'a':'" + "x".repeat(6 << 20) + "'}")))
        .hasMessageContaining("16 MiB");
    assertThatThrownBy(() -> aggregate(ALL_OF_V, List.of("{'v':1e999999999}")))
        .hasMessageContaining("'v' in row 'r0'");
    assertThat(aggregate("'values':{'m':{'max':'v'}}", List.of("{'v':1e999999999}", "{'v':2}")))
        .contains("1e999999999");
  }

  @Test
  void aLongAggregateGoesOnFromItsCursor() {
    List<CellVersion> cells =
        cells(List.of("{'k':1,'v':1e900}", "{'k':2,'v':'z'}", "{'k':1,'v':1e-900}"));
    String members = "'groupBy':['k'],'progress':true," + ALL_OF_V;
    QueryService.Answer first = run(request(members), cells, 400);
    assertThat(first.complete()).isFalse();
    String after = ",'after':'" + PageCursors.encode(first.next()) + "'";
    assertThat(groups(run(request(members + after), cells, 0)))
        .isEqualTo(groups(run(request(members), cells, 0)));
  }

  @Test
  void theCursorOfTheLargestAggregateIsTakenBack() {
    String values =
        IntStream.range(0, 16).mapToObj("'s%d':{'sum':'k'}"::formatted).collect(joining(","));
    String members = "'groupBy':['k'],'values':{" + values + "}";
    Groups groups = request(members).query().aggregation().start();
    cells(IntStream.range(0, 9750).mapToObj("{'k':%d}"::formatted).toList()).forEach(groups::add);
    QueryCursor cursor =
        new QueryCursor(
            request(members).query().fingerprint(),
            new Listed(List.of(), null, 0).again(),
            null,
            groups.partial());

    assertThat(
            request(members + ",'after':'" + PageCursors.encode(cursor) + "'")
                .after()
                .partial()
                .groups())
        .hasSize(9750);
  }

  @Test
  void aSortGoesOnWhileItsTopCellIsTooLargeForACursor() {
    QueryRequest request =
        QueryRequest.find(
            json("{'orderBy':'k','progress':true}"), Rig.CATALOG.datastores().get("t"));
    String large = "{'k':1,'pad':'" + "x".repeat(13 << 20) + "'}";

    QueryService.Answer answer = run(request, cells(List.of(large, "{'k':2}", "{'k':3}")), 360);

    assertThat(PageCursors.encode(answer.next()).length()).isLessThan(JsonText.MAX_BODY_BYTES);
    assertThat(answer.reducer().cells()).hasSize(1);
  }

  @Test
  void anAggregateStopsWhenItsCallerHasGone() {
    QueryRequest request = request(ALL_OF_V);
    Listed source = new Listed(cells(List.of("1", "2", "3", "4")), null, 0);
    assertThatThrownBy(
            () -> QueryService.run(source, plan(request), request, () -> source.next == 2))
        .isInstanceOf(ProblemException.class);
    assertThat(source.next).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          a,b.c => {'x':1,'b':{'d':2,'c':1.10},'a':[ 1 ]} => {'b':{'c':1.10},'a':[ 1 ]}
          a.b => {'a':[{'b':1,'c':2},3,{'c':4},[{'b':5}]]} => {'a':[{'b':1},[{'b':5}]]}
          a.b => {'a.b':1,'ab':2,'a':{'b':3},'a':{'c':4}} => {'a.b':1}
          a,a.b => {'a':{'b':1,'c':2}} => {'a':{'b':1,'c':2}}
          a => 'text' => {}
          """)
  void selectKeepsTheWayToEachValue(String paths, String body, String expected) {
    Projection select =
        new Projection(Stream.of(paths.split(",", -1)).map(FieldPath::parse).toList());
    assertThat(select.apply(cells(List.of(body)).getFirst()).body().text())
        .isEqualTo(json(expected).text());
  }

  private static String aggregate(String members, List<String> bodies) {
    return groups(run(request(members), cells(bodies), 0));
  }

  private static QueryRequest request(String members) {
    return QueryRequest.aggregate(json("{" + members + "}"), Rig.CATALOG.datastores().get("t"));
  }

  private static QueryPlan plan(QueryRequest request) {
    return QueryPlan.of(request.query(), Rig.DEFINITION.settings(), List.of());
  }

  private static QueryService.Answer run(
      QueryRequest request, List<CellVersion> cells, long millis) {
    return QueryService.run(
        new Listed(cells, request.after(), millis), plan(request), request, () -> false);
  }

  private static String groups(QueryService.Answer answer) {
    return JsonWriter.write(((Groups) answer.reducer())::write).text().replace('"', '\'');
  }

  private static List<CellVersion> cells(List<String> bodies) {
    return IntStream.range(0, bodies.size())
        .mapToObj(i -> {
          Bytes body = json(bodies.get(i));
          return new CellVersion(Rig.key("r" + i), 1, 1, i + 1, 0, body.length(), body);
        })
        .toList();
  }

  private static Bytes json(String text) {
    return Bytes.utf8(text.replace('\'', '"'));
  }
}

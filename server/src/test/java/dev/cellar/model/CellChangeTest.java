package dev.cellar.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.filter.FilterParser;
import dev.cellar.json.JsonText;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The live version, where there is one, was written at 100. Each change is decided at 110. */
class CellChangeTest {
  private static final CellKey KEY = new CellKey(Bytes.EMPTY, Bytes.utf8("r"), Bytes.utf8("c"));

  /** A live body of {@code ?} is one that has not been loaded. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a put creates                  |               | PUT    | 1          | none    | body 1
          a put replaces, unread         | ?             | PUT    | 1          | none    | body 1
          a put keeps its bytes          |               | PUT    | [ 1.0 ]    | none    | body [ 1.0 ]
          a patch creates                |               | PATCH  | {"a":1}    | none    | body {"a":1}
          a patch merges                 | {"a":1}       | PATCH  | {"b":2}    | none    | body {"a":1,"b":2}
          a patch removes a member       | {"a":1}       | PATCH  | {"a":null} | none    | body {}
          a patch asks for the body      | ?             | PATCH  | {"b":2}    | none    | needs the body
          an ambiguous patch is refused  | {"a":1,"a":2} | PATCH  | {"a":3}    | none    | REFUSED
          a delete deletes, unread       | ?             | DELETE |            | none    | delete
          a delete of nothing is refused |               | DELETE |            | none    | CELL_NOT_FOUND
          absent, as demanded            |               | PUT    | 1          | absent  | body 1
          not absent                     | ?             | PUT    | 1          | absent  | PRECONDITION_FAILED
          not present                    |               | PATCH  | {"a":1}    | present | PRECONDITION_FAILED
          the ETag matches               | ?             | DELETE |            | 100     | delete
          the ETag differs               | ?             | PUT    | 1          | 99      | PRECONDITION_FAILED
          a refused patch reads no body  | ?             | PATCH  | {"b":2}    | 99      | PRECONDITION_FAILED
          a where asks for the body      | ?             | PUT    | 1          | a=1     | needs the body
          a where matches                | {"a":1}       | DELETE |            | a=1     | delete
          a where does not match         | {"a":2}       | PUT    | 1          | a=1     | PRECONDITION_FAILED
          nothing matches no where       |               | DELETE |            | a=1     | PRECONDITION_FAILED
          an update creates              |               | UPDATE | []         | none    | body {}
          a check passes, unread         | ?             | CHECK  |            | 100     | passed
          the condition comes first      |               | DELETE |            | 100     | PRECONDITION_FAILED
          """)
  void decides(
      String scenario,
      @Nullable String live,
      CellOp.Kind kind,
      @Nullable String body,
      String condition,
      String expected) {
    CellChange change =
        CellChange.decide(
            op(kind, body, condition(condition), 0), live(live, 0), 110, 0, WorkLimit.ofWrite());
    assertThat(describe(change)).isEqualTo(expected);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a put drops the cell's expiry      | PUT   | 0 | 0  | 0
          a put takes the datastore's ttl    | PUT   | 0 | 20 | 130
          a write's own ttl comes first      | PUT   | 5 | 20 | 115
          a patch keeps the cell's expiry    | PATCH | 0 | 20 | 900
          unless it has a ttl of its own     | PATCH | 5 | 20 | 115
          """)
  void choosesTheLifetime(
      String scenario, CellOp.Kind kind, long ttl, long datastoreTtl, long expires) {
    assertThat(
            CellChange.decide(
                op(kind, "{}", Condition.NONE, ttl),
                live("{}", 900),
                110,
                datastoreTtl,
                WorkLimit.ofWrite()))
        .isInstanceOfSatisfying(
            CellChange.NewBody.class, it -> assertThat(it.lifetime().expires()).isEqualTo(expires));
  }

  @Test
  void anUpdateKeepsTheExpiryAndAPutWithAWhereDoesNot() {
    Map.of(CellOp.Kind.UPDATE, 900L, CellOp.Kind.PUT, 0L)
        .forEach((kind, expires) ->
            assertThat(
                    CellChange.decide(
                        op(kind, "[]", condition("a=1"), 0),
                        live("{\"a\":1}", 900),
                        110,
                        0,
                        WorkLimit.ofWrite()))
                .isInstanceOfSatisfying(
                    CellChange.NewBody.class,
                    it -> assertThat(it.lifetime().expires()).isEqualTo(expires)));
  }

  @Test
  void aPatchCannotGrowABodyPastTheLimit() {
    String half = "x".repeat(JsonText.MAX_BODY_BYTES / 2);
    CellOp patch = op(CellOp.Kind.PATCH, "{\"b\":\"" + half + "\"}", Condition.NONE, 0);
    assertThat(
            describe(
                CellChange.decide(
                    patch, live("{\"a\":\"" + half + "\"}", 0), 110, 0, WorkLimit.ofWrite())))
        .isEqualTo("TOO_LARGE");
  }

  private static CellOp op(CellOp.Kind kind, @Nullable String body, Condition condition, long ttl) {
    return new CellOp(kind, KEY, body == null ? null : Bytes.utf8(body), condition, 0, ttl, null);
  }

  private static Optional<CellVersion> live(@Nullable String body, long expires) {
    return Optional.ofNullable(body)
        .map(it ->
            new CellVersion(
                KEY,
                1,
                1,
                100,
                100,
                0,
                expires,
                Lifetime.Source.WRITE,
                it.length(),
                it.equals("?") ? null : Bytes.utf8(it)));
  }

  private static Condition condition(String text) {
    return switch (text) {
      case "none" -> Condition.NONE;
      case "a=1" -> Condition.NONE.and(FilterParser.parse(Bytes.utf8("{\"a\":1}")));
      case "absent" -> Condition.ABSENT;
      case "present" -> new Condition(Condition.Kind.PRESENT, List.of());
      default -> new Condition(Condition.Kind.AT, List.of(Long.parseLong(text)));
    };
  }

  private static String describe(CellChange change) {
    return switch (change) {
      case CellChange.NewBody(var body, _) -> "body " + body.text();
      case CellChange.Delete _ -> "delete";
      case CellChange.Passed() -> "passed";
      case CellChange.Unchanged _ -> "unchanged";
      case CellChange.Refusal(var outcome) -> outcome.problem().code().name();
      case CellChange.NeedsBody() -> "needs the body";
    };
  }
}

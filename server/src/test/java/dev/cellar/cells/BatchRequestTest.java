package dev.cellar.cells;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single quotes stand for double. */
class BatchRequestTest {
  private static final String SOUND =
      """
      { 'atomic' : true, 'operations' : [
        {'body': {'a' : [1.10, 'é\\'}', null]} ,'\\u006fp':'p\\u0075t','row':'\\u00e9/😀','column':'c',
         'ifMatch':17,'version':3,'ttl':'1s','requestId':'r','idempotencyKey':null},
        {'op':'patch','row':'r','column':'c','body':null,'ifAbsent':true},
        {'op':'get','row':'r','column':'c'} ], 'consistency':'stale' }
      """;

  @Test
  void membersComeInAnyOrderAndSpellingAndBodiesKeepTheirBytes() {
    BatchRequest batch =
        BatchRequest.parse(json(SOUND), new RequestId("all", RequestId.Lifetime.DAY));
    assertThat(batch.atomic()).isTrue();
    assertThat(batch.consistency()).isEqualTo(ReadConsistency.STALE);
    assertThat(batch.ops())
        .containsExactly(
            new CellOp(
                CellOp.Kind.PUT,
                key("é/😀"),
                json("{'a' : [1.10, 'é\\'}', null]}"),
                new Condition(Condition.Kind.AT, List.of(17L)),
                3,
                1_000_000,
                new RequestId("r", RequestId.Lifetime.RETRY)),
            new CellOp(
                CellOp.Kind.PATCH,
                key("r"),
                json("null"),
                Condition.ABSENT,
                0,
                0,
                new RequestId("all\n1", RequestId.Lifetime.DAY)),
            CellOp.get(key("r")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1                                                    | operation 0: it must be a JSON object
          {}                                                   | op is missing
          {'op':'fetch'}                                       | op must be one of get, put
          {'op':'get','op':'get'}                              | op is given twice
          {'op':'get','row':1}                                 | row must be a string
          {'op':'get','row':[]}                                | row cannot be a list or an object here
          {'op':'get','row':null,'column':'c'}                 | row is missing
          {'op':'get','row':'\\ud800'}                         | half of a surrogate pair
          {'op':'get','ifMatch':null}                          | a get takes no ifMatch
          {'op':'put','row':'r','column':'c'}                  | body is missing
          {'ifAbsent':1}                                       | ifAbsent must be true or false
          {'op':'delete','row':'r','column':'c','version':1.5} | version must be a whole number
          {'colour':2}                                         | unknown member
          {'body':[01]}                                        | Leading zeroes
          {'op':'get',}                                        | (line 1, column
          {'op':'get','row':'r','column':'c'},                 | not JSON
          """)
  void aBadOperationIsRefusedWithTheCause(String operation, String cause) {
    assertThatThrownBy(() -> BatchRequest.parse(json("{'operations':[" + operation + "]}"), null))
        .hasMessageContaining(cause);
  }

  @Test
  void aBodyMayNestAsDeepAsOneThatComesAlone() {
    String batch = "{'operations':[{'op':'put','row':'r','column':'c','body':%s}]}";
    String deepest = "[".repeat(256) + "]".repeat(256);
    assertThat(BatchRequest.parse(json(batch.formatted(deepest)), null).ops()).hasSize(1);
    assertThatThrownBy(() -> BatchRequest.parse(json(batch.formatted("[" + deepest + "]")), null))
        .hasMessageContaining("256 levels");
  }

  @Test
  void aDamagedBatchIsTakenOnlyIfItIsStillJson() {
    Random random = new Random(1);
    byte[] replacements = json("{}[],:'\\ 1nx\u0000é").array();
    for (int i = 0; i < 3000; i++) {
      byte[] text = json(SOUND).array();
      text[random.nextInt(text.length)] = replacements[random.nextInt(replacements.length)];
      Bytes damaged =
          Bytes.wrap(text).prefix(i % 10 == 0 ? random.nextInt(text.length) : text.length);
      Throwable refusal = catchThrowable(() -> BatchRequest.parse(damaged, null));
      Throwable fault = catchThrowable(() -> JsonText.checkBody(damaged));
      if (refusal == null) {
        assertThat(fault).as(damaged.text()).isNull();
      } else {
        assertThat(refusal)
            .as(damaged.text())
            .isInstanceOfAny(ProblemException.class, BadOperationException.class);
        if (refusal.getMessage().contains("not JSON")) {
          assertThat(fault).as(damaged.text()).hasMessage(refusal.getMessage());
        }
      }
    }
  }

  private static CellKey key(String row) {
    return new CellKey(Bytes.EMPTY, Bytes.utf8(row), Bytes.utf8("c"));
  }

  private static Bytes json(String text) {
    return Bytes.utf8(text.replace('\'', '"'));
  }
}

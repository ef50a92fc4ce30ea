package dev.cellar.expression;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.MapValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.ItemTest;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.Operand;
import dev.cellar.item.RandomValues;
import dev.cellar.item.ReturnValues;
import dev.cellar.item.StoredForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.WorkLimit;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ExpressionsTest {
  private static final String ITEM =
      "{'n':5,'s':'héllo','b':{'$B':'AQID'},'l':[1,'x',{'k':2}],'m':{'k':[true],'$B':1},"
          + "'w':{'$M':{'$SS':1,'z':2}},'ss':{'$SS':['a','b']},'nil':null}";
  private static final Map<String, String> VALUES =
      Map.of(
          ":1",
          "{'N':'1'}",
          ":5",
          "{'N':'5.0'}",
          ":s",
          "{'S':'h\\u00e9'}",
          ":a",
          "{'S':'a'}",
          ":b",
          "{'B':'AgM='}",
          ":l",
          "{'L':[{'N':'9'}]}",
          ":ss",
          "{'SS':['b','a']}",
          ":t",
          "{'S':'SS'}",
          ":e",
          "{'S':'h\\u00e9llo'}",
          ":big",
          "{'N':'1e38'}");

  private final Random random = new Random(18);
  private final RandomValues values = new RandomValues(random);

  @Test
  void conditionsAreStrict() {
    for (String holds :
        List.of(
            "n = :5",
            "s = :e",
            ":1 < n",
            "gone <> :1",
            "n <> :a",
            "n BETWEEN :1 AND :5",
            "n in (:a, :5)",
            "begins_with(s, :s)",
            "contains(b, :b)",
            "contains(ss, :a)",
            "contains(l, :1)",
            "size(s) = :5",
            "size(m.k) = :1",
            "l[2].k = w.z",
            "ss = :ss",
            "attribute_exists(nil)",
            "attribute_type(ss, :t)",
            "n = :5 OR n = :1 AND n = :1",
            "NOT n = :1 AND (n) = :5")) {
      assertThat(matches(condition(holds), json(ITEM))).as(holds).isTrue();
    }
    for (String fails :
        List.of(
            "l = :1",
            "n < :a",
            "n > :a",
            "gone < :1",
            "gone = lost",
            "ss[0] = :a",
            "size(n) = :1",
            "contains(n, :5)",
            "attribute_exists(l.k)",
            "attribute_exists(l[3])",
            "NOT NOT n = :1")) {
      assertThat(matches(condition(fails), json(ITEM))).as(fails).isFalse();
    }
  }

  @Test
  void badConditionsAreRefusedInDynamoDbsWords() {
    Map.ofEntries(
            Map.entry("!!! x", "Syntax error; token: \"!\", near: \"!!\""),
            Map.entry("n =", "token: \"<EOF>\", near: \"=\""),
            Map.entry("n", "token: \"<EOF>\", near: \"n\""),
            Map.entry("n = 1", "token: \"1\", near: \"= 1\""),
            Map.entry("n + :1 = :5", "token: \"+\""),
            Map.entry("((n = :1))", "redundant parentheses"),
            Map.entry("m.Value = :1", "reserved keyword: Value"),
            Map.entry("#x = :1", "attribute name: #x"),
            Map.entry("n = n", "must be distinct"),
            Map.entry("size(n)", "used this way"),
            Map.entry("Contains(s, :a)", "Invalid function name"),
            Map.entry("n < :l", "operand type: L"),
            Map.entry("n BETWEEN :5 AND :1", "upper bound to be greater"),
            Map.entry("(".repeat(2000), "nests brackets"),
            Map.entry("n".repeat(4097), "expression size: 4097"))
        .forEach((text, cause) ->
            assertThatThrownBy(() -> condition(text))
                .hasMessageStartingWith("Invalid ConditionExpression: ")
                .hasMessageContaining(cause));
  }

  @Test
  void anUpdateReadsTheItemAsItWas() {
    assertThat(updated("{'a':1,'b':2}", "SET a = b, b = a - :5, c = if_not_exists(c, :1) + :1"))
        .isEqualTo("{'a':2,'b':-4,'c':2}");
    assertThat(
            updated(
                "{'l':[0,1,2,3]}", "REMOVE l[0], l[2], l[7] SET l[9] = :5, l[3] = :a, l[5] = :1"))
        .isEqualTo("{'l':[1,'a',1,5]}");
    assertThat(
            updated(
                "{'l':[1],'x':{'$SS':['a']},'y':{'$SS':['c']}}",
                "SET l = list_append(:l, l) DELETE x :ss ADD y :ss, z :1"))
        .isEqualTo("{'l':[9,1],'y':{'$SS':['a','b','c']},'z':1}");
    assertThat(updated("{'m':{'k':1,'$B':2}}", "REMOVE m.k")).isEqualTo("{'m':{'$M':{'$B':2}}}");
  }

  @Test
  void badUpdatesAreRefused() {
    Map.of(
            "SET a = gone", "does not exist in the item",
            "SET gone.a = :1", "invalid for update",
            "SET l[5].k = :1", "invalid for update",
            "ADD s :1", "incorrect data type",
            "SET n = n + :big", "38 significant digits",
            "SET m.k = :1 REMOVE m",
                "overlap with each other; must remove or rewrite one of these paths; path one: [m, k], path two: [m]",
            "REMOVE l[0], l.k", "conflict",
            "SET a = :1 SET b = :1", "only be used once",
            "ADD n :a", "operand type: STRING",
            "INVALID SYNTAX HERE", "token: \"INVALID\", near: \"INVALID SYNTAX\"")
        .forEach((text, cause) ->
            assertThatThrownBy(() -> updated(ITEM, text)).hasMessageContaining(cause));
  }

  @Test
  void aProjectionKeepsTheShapeOfWhatItFinds() {
    ItemProjection projection =
        expressions(Expressions.PROJECTION, "l[2].k, l[0], l[8], m.gone, n.x, w.z, nil")
            .projection();
    assertThat(text(projection.apply(json(ITEM))))
        .isEqualTo("{'l':[1,{'k':2}],'w':{'z':2},'nil':null}");
  }

  @Test
  void whatIsSetAtAnyPathIsFoundThere() {
    for (int i = 0; i < 2000; i++) {
      Map<String, AttributeValue> item = values.item(3);
      AttributeValue value = values.value(2);
      List<DocumentPath.PathStep> steps = new ArrayList<>();
      AttributeValue expected = replaced(new MapValue(item), value, steps);
      if (steps.isEmpty()) {
        continue;
      }
      DocumentPath path = new DocumentPath(steps);
      Operand constant = Operand.Constant.of(value);
      JsonSlice after =
          JsonSlice.of(
              new ItemUpdate(List.of(new ItemUpdate.Action(ItemUpdate.Verb.SET, path, constant)))
                  .apply(JsonSlice.of(StoredForm.writeItem(item)), WorkLimit.ofWrite()));
      assertThat(new MapValue(StoredForm.readItem(after))).isEqualTo(expected);
      assertThat(
              matches(
                  new Filter.Item(new ItemTest(ItemTest.Operator.EQ, List.of(path, constant))),
                  after))
          .isTrue();
    }
  }

  @Test
  void theDeepestTreesPassBetweenNodes() {
    Filter condition =
        condition("n<:1 OR n>:1 AND NOT(".repeat(10) + "size(m.k)=:1" + ")".repeat(10));
    ItemUpdate update =
        expressions(
                Expressions.UPDATE,
                "REMOVE x SET l=" + "list_append(l,".repeat(32) + ":l" + ")".repeat(32))
            .update();
    CellOp op =
        CellOp.ofItem(
            CellOp.Kind.UPDATE,
            CellKey.first(Bytes.EMPTY),
            Bytes.utf8("{}"),
            new ItemWrite(condition, update, List.of(), true, false, true, 0));
    CellOps message = new CellOps(1, List.of(op), false, ReadConsistency.STRONG, 0, 0);
    CellOp received = WireCodec.decode(WireCodec.encode(message), CellOps.class).ops().getFirst();
    assertThat(received.fingerprint()).isEqualTo(op.fingerprint());
    assertThat(received.item().update()).isEqualTo(update);
    for (Outcome outcome : List.of(new Outcome.Checked(), new Outcome.Checked(op.body()))) {
      assertThat(WireCodec.decode(WireCodec.encode(outcome), Outcome.class)).isEqualTo(outcome);
    }
    assertThat(matches(received.item().condition(), json(ITEM))).isTrue();
  }

  @Test
  void noNestingReachesTheEndOfAStack() {
    assertThat(((Filter.Or) condition("(".repeat(160) + "n=:1" + " OR n=:5)".repeat(160))).parts())
        .hasSize(161);
    List<Runnable> tooDeep =
        List.of(
            () -> condition("NOT(".repeat(160) + "n=:1" + ")".repeat(160)),
            () -> condition("size(".repeat(160) + "n" + ")".repeat(160) + "=:1"),
            () -> updated(ITEM, "SET l=" + "list_append(l,".repeat(160) + ":l" + ")".repeat(160)),
            () ->
                Statement.parse(
                    "INSERT INTO t VALUE " + "{'a':".repeat(160) + "1" + "}".repeat(160),
                    List.of()));
    tooDeep.forEach(it -> assertThatThrownBy(it::run).isInstanceOf(DynamoException.class));
  }

  @Test
  void anyTextIsReadOrRefused() {
    List<String> words =
        List.of(
            "n",
            "l",
            "m.k",
            "l[0]",
            ":1",
            ":l",
            ":ss",
            "(",
            ")",
            ",",
            "=",
            "<",
            "+",
            "AND",
            "OR",
            "NOT",
            "IN",
            "BETWEEN",
            "size(",
            "contains(",
            "list_append(",
            "SET",
            "ADD",
            "REMOVE",
            "[",
            "?",
            "'a'",
            "<<",
            "1",
            "IS NULL");
    int read = 0;
    for (int i = 0; i < 6000; i++) {
      String text =
          Stream.generate(() -> values.pick(words))
              .limit(1 + random.nextInt(4))
              .collect(joining(" "));
      try {
        switch (i % 3) {
          case 0 -> matches(condition("n = " + text), json(ITEM));
          case 1 -> updated(ITEM, "SET n = " + text);
          default -> Statement.parse("SELECT * FROM t WHERE n " + text, List.of());
        }
        read++;
      } catch (DynamoException e) {
        assertThat(e.type()).isEqualTo(DynamoException.VALIDATION);
      }
    }
    assertThat(read).isBetween(100, 3000);
  }

  @Test
  void legacyParametersAndStatementsMakeTheSameTrees() {
    Filter expected = condition("n = :5 AND attribute_not_exists(x) AND s IN (:a)");
    JsonSlice legacy =
        json(
            "{'n':{'Value':{'N':'5'}},'x':{'Exists':false},"
                + "'s':{'ComparisonOperator':'IN','AttributeValueList':[{'S':'a'}]}}");
    assertThat(
            Expressions.of(Map.of("Expected", legacy)::get, Expressions.CONDITION)
                .condition(Expressions.CONDITION))
        .isEqualTo(expected);
    assertThat(
            Statement.parse(
                "update \"t\" SET l = LIST_APPEND(l, [9]) set ss = set_add(ss, <<'b','a'>>) REMOVE m['k'] -- why\n"
                    + "WHERE \"n\" = ? AND x IS MISSING AND s IN ['a'] RETURNING MODIFIED NEW *",
                List.of(Bytes.utf8("5"))))
        .isEqualTo(
            new Statement.Update(
                "t",
                expressions(Expressions.UPDATE, "SET l = list_append(l, :l) ADD ss :ss REMOVE m.k")
                    .update(),
                expected,
                ReturnValues.UPDATED_NEW));
    assertThat(
            Statement.parse("INSERT INTO t VALUE {'a':-1.50,'b':{'it''s':[null,TRUE]}}", List.of()))
        .isEqualTo(
            new Statement.Insert("t", Bytes.utf8("{\"a\":-1.5,\"b\":{\"it's\":[null,true]}}")));
  }

  /** A value with another at a random place in it, whose path is added to the steps. */
  private AttributeValue replaced(
      AttributeValue old, AttributeValue value, List<DocumentPath.PathStep> steps) {
    if (old instanceof MapValue(var members) && !members.isEmpty()) {
      Map<String, AttributeValue> copy = new HashMap<>(members);
      String name = values.pick(List.copyOf(members.keySet()));
      steps.add(DocumentPath.PathStep.named(name));
      copy.put(name, replaced(members.get(name), value, steps));
      return new MapValue(copy);
    }
    if (old instanceof ListValue(var elements) && !elements.isEmpty()) {
      List<AttributeValue> copy = new ArrayList<>(elements);
      int index = random.nextInt(copy.size());
      steps.add(DocumentPath.PathStep.at(index));
      copy.set(index, replaced(copy.get(index), value, steps));
      return new ListValue(copy);
    }
    return value;
  }

  private static boolean matches(Filter filter, JsonSlice item) {
    return new FilterMatcher(filter).matches(item, WorkLimit.ofWrite());
  }

  private static Filter condition(String text) {
    return expressions(Expressions.CONDITION, text).condition(Expressions.CONDITION);
  }

  private static String updated(String item, String text) {
    return text(
        expressions(Expressions.UPDATE, text).update().apply(json(item), WorkLimit.ofWrite()));
  }

  private static Expressions expressions(String parameter, String text) {
    String given =
        VALUES.entrySet().stream()
            .map(it -> "'" + it.getKey() + "':" + it.getValue())
            .collect(joining(",", "{", "}"));
    return Expressions.of(
        Map.of(
                parameter,
                JsonSlice.of(StoredForm.write(new Str(text))),
                "ExpressionAttributeValues",
                json(given))
            ::get,
        parameter);
  }

  private static JsonSlice json(String text) {
    return JsonSlice.of(JsonText.checkBody(Bytes.utf8(text.replace('\'', '"'))));
  }

  private static String text(Bytes json) {
    return json.text().replace('"', '\'');
  }
}

package dev.cellar.json;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonPatchTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          { "\\u006e" : 0.1 , "x":1E+400 } | "op":"incr","path":"/n","value":0.20        | { "\\u006e" : 0.30 , "x":1E+400 }
          {"n":9007199254740992}           | "op":"incr","path":"/n","value":1           | {"n":9007199254740993}
          { }                              | "op":"incr","path":"/n","value":-1e2        | {"n":-100 }
          [ 1.0 , 2.0 , 3.0 ]              | "op":"remove","path":"/1"                   | [ 1.0 , 3.0 ]
          [ 1.0 , 2.0 ]                    | "op":"remove","path":"/1"                   | [ 1.0 ]
          {"a":[ 1.0 ]}                    | "op":"append","path":"/a","value":[ -0 ]    | {"a":[ 1.0,[ -0 ] ]}
          {}                               | "op":"append","path":"/a","value":"\\/"     | {"a":["\\/"]}
          {"a":[ 1.10 ]}                   | "op":"move","from":"/a","path":"/\\ud800\\"\\n" | {"\\ud800\\"\\u000a":[ 1.10 ]}
          {"a":1,"a":2,"b":1}              | "op":"replace","path":"/b","value":2        | {"a":1,"a":2,"b":2}
          {"a":1,"a":2}                    | "op":"remove","path":"/a"                   | PATCH_FAILED
          {"n":"1"}                        | "op":"incr","path":"/n","value":1           | PATCH_FAILED
          {}                               | "op":"incr","path":"/a/n","value":1         | PATCH_FAILED
          {}                               | "op":"test","path":"/n","value":null        | PRECONDITION_FAILED
          {}                               | "op":"incr","path":"/n","value":"1"         | BAD_REQUEST
          {}                               | "op":"add","path":"/~2","value":1           | BAD_REQUEST
          {}                               | "op":"add","op":"remove","path":""          | BAD_REQUEST
          {"n":1}                          | "op":"incr","path":"/n","value":1e999999999 | TOO_LARGE
          {"n":1e-999999999}               | "op":"incr","path":"/n","value":1           | TOO_LARGE
          """)
  void aStepChangesOnlyItsOwnBytes(String target, String step, String result) {
    assertThat(outcome(target, "[{" + step + "}]")).isEqualTo(result);
  }

  @Test
  void bodiesCannotGrowPastTheLimitsOnSizeAndDepth() {
    String doubling =
        IntStream.range(0, 60)
            .mapToObj("{\"op\":\"copy\",\"from\":\"\",\"path\":\"/c%d\"}"::formatted)
            .collect(joining(",", "[", "]"));
    assertThat(outcome("{\"a\":\"" + "x".repeat(10_000) + "\"}", doubling)).isEqualTo("TOO_LARGE");
    String nest = "{\"op\":\"copy\",\"from\":\"\",\"path\":\"/a\"}";
    JsonText.checkBody(Bytes.utf8(outcome("{}", repeated(nest, 255))));
    assertThat(outcome("{}", repeated(nest, 256))).isEqualTo("TOO_LARGE");
    assertThat(outcome("{}", repeated(nest, JsonPatch.MAX_STEPS + 1))).isEqualTo("TOO_LARGE");
  }

  @Test
  void tooManyStepsOnALargeBodyAreRefusedBeforeTheFirst() {
    Bytes large = Bytes.utf8("{\"n\":0,\"a\":\"" + "x".repeat(1 << 20) + "\"}");
    String incr = "{\"op\":\"incr\",\"path\":\"/n\",\"value\":1}";
    JsonPatch patch = JsonPatch.parse(Bytes.utf8(repeated(incr, 128)));
    WorkLimit work = WorkLimit.ofWrite();
    assertThat(catchThrowableOfType(ProblemException.class, () -> patch.apply(large, work)).code())
        .isEqualTo(ErrorCode.TOO_LARGE);
    assertThat(work.spent()).isLessThan(large.length());
    assertThat(outcome(large.text(), repeated(incr, 20))).startsWith("{\"n\":20,");
  }

  @Test
  void agreesWithAPlainModelOnTrees() {
    RandomJson json = new RandomJson(new Random(6902));
    List<String> ops =
        List.of("add", "remove", "replace", "move", "copy", "test", "incr", "append");
    int applied = 0;
    for (int round = 0; round < 6000; round++) {
      String target = " " + json.object(3) + "\n";
      ObjectNode holder =
          JsonNodeFactory.instance.objectNode().set("body", RandomJson.tree(target));
      List<String> places = new ArrayList<>();
      collectPlaces(holder.get("body"), "", places);
      String op = json.pick(ops);
      String path =
          json.pick(places) + json.pick(List.of("", "", "", "/a", "/0", "/1", "/-", "/01"));
      String from = json.pick(places);
      String value = op.equals("incr") ? json.pick(RandomJson.NUMBERS) : json.value(1);
      String patch =
          "[{\"op\":\"%s\",\"path\":\"%s\",\"from\":\"%s\",\"value\":%s}]"
              .formatted(op, path, from, value);
      String actual = outcome(target, patch);
      if (model(holder, op, "/body" + path, "/body" + from, RandomJson.tree(value))) {
        applied++;
        JsonText.checkBody(Bytes.utf8(actual));
        assertThat(RandomJson.same(RandomJson.tree(actual), holder.get("body")))
            .as("%s on %s gave %s", patch, target, actual)
            .isTrue();
      } else {
        assertThat(actual)
            .as("%s on %s", patch, target)
            .isEqualTo(op.equals("test") ? "PRECONDITION_FAILED" : "PATCH_FAILED");
      }
    }
    assertThat(applied).isBetween(1500, 4500);
  }

  private static String repeated(String step, int times) {
    return "[" + String.join(",", Collections.nCopies(times, step)) + "]";
  }

  /** The new body, or the code of the refusal. */
  private static String outcome(String target, String patch) {
    try {
      return JsonPatch.parse(Bytes.utf8(patch))
          .apply(Bytes.utf8(target), WorkLimit.ofWrite())
          .text();
    } catch (ProblemException e) {
      return e.code().name();
    }
  }

  private static void collectPlaces(JsonNode node, String place, List<String> places) {
    places.add(place);
    for (var member : node.properties()) {
      String token = member.getKey().replace("~", "~0").replace("/", "~1");
      collectPlaces(member.getValue(), place + "/" + token, places);
    }
    for (int i = 0; node.isArray() && i < node.size(); i++) {
      collectPlaces(node.get(i), place + "/" + i, places);
    }
  }

  /** Changes the tree, or returns false if the step fails. */
  private static boolean model(JsonNode root, String op, String path, String from, JsonNode value) {
    JsonNode old = root.at(path);
    JsonNode source = root.at(from);
    boolean newMember = old.isMissingNode() && parent(root, path).isObject();
    return switch (op) {
      case "add" -> add(root, path, value);
      case "remove" -> !path.equals("/body") && remove(root, path);
      case "replace" -> remove(root, path) && add(root, path, value);
      case "copy" -> add(root, path, source.deepCopy());
      case "move" -> !path.startsWith(from + "/") && remove(root, from) && add(root, path, source);
      case "test" -> RandomJson.same(old, value);
      case "incr" ->
          (newMember || (old.isNumber() && remove(root, path)))
              && add(root, path, new DecimalNode(old.decimalValue().add(value.decimalValue())));
      default ->
          (!newMember || add(root, path, JsonNodeFactory.instance.arrayNode()))
              && root.at(path).isArray()
              && add(root, path + "/-", value);
    };
  }

  private static boolean add(JsonNode root, String path, JsonNode value) {
    String token = lastToken(path);
    if (parent(root, path) instanceof ObjectNode object) {
      object.set(token, value);
      return true;
    }
    if (!(parent(root, path) instanceof ArrayNode array) || !token.matches("-|\\d")) {
      return false;
    }
    int index = token.equals("-") ? array.size() : Integer.parseInt(token);
    boolean fits = index <= array.size();
    array.insert(index, value);
    return fits;
  }

  private static boolean remove(JsonNode root, String path) {
    if (root.at(path).isMissingNode()) {
      return false;
    }
    if (parent(root, path) instanceof ArrayNode array) {
      array.remove(Integer.parseInt(lastToken(path)));
    } else {
      ((ObjectNode) parent(root, path)).remove(lastToken(path));
    }
    return true;
  }

  private static JsonNode parent(JsonNode root, String path) {
    return root.at(path.substring(0, path.lastIndexOf('/')));
  }

  private static String lastToken(String path) {
    return path.substring(path.lastIndexOf('/') + 1).replace("~1", "/").replace("~0", "~");
  }
}

package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.invalid;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.http.JsonFields;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** The tags of tables. */
final class Tags {
  private static final int MAX_TAGS = 50;

  private Tags() {}

  static List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.ofTree("TagResource", Role.ADMIN, Tags::tag).taking("ResourceArn", "Tags"),
        DynamoOperation.ofTree("UntagResource", Role.ADMIN, Tags::untag)
            .taking("ResourceArn", "TagKeys"),
        DynamoOperation.ofTree("ListTagsOfResource", Role.READ, Tags::list).taking("ResourceArn"));
  }

  static Map<String, String> read(Input in) {
    Map<String, String> tags = new HashMap<>();
    for (Input tag :
        in.required("Tags", it -> in.objects(it, 0, TableParameters.MAX_LIST, "Key", "Value"))) {
      String key = tag.required("Key", it -> tag.string(it, 1, 128));
      String value = tag.required("Value", it -> tag.string(it, 0, 256));
      in.check();
      if (key.regionMatches(true, 0, "aws:", 0, 4)) {
        throw invalid("Tag keys that start with aws: are reserved");
      }
      if (tags.put(key, value) != null) {
        throw invalid("Duplicate Tag Keys provided as input: Duplicate Tag Key found " + key);
      }
    }
    return tags;
  }

  static Map<String, String> added(Map<String, String> present, Map<String, String> more) {
    Map<String, String> all = new HashMap<>(present);
    all.putAll(more);
    if (all.size() > MAX_TAGS) {
      throw invalid("Number of Tags exceed the current limit of " + MAX_TAGS);
    }
    return all;
  }

  private static JsonNode tag(DynamoCall call) {
    Map<String, String> more = read(call.input());
    return change(call, present -> added(present, more));
  }

  private static JsonNode untag(DynamoCall call) {
    Input in = call.input();
    List<String> keys = in.required("TagKeys", it -> in.strings(it, 0, TableParameters.MAX_LIST));
    return change(
        call,
        present -> {
          Map<String, String> left = new HashMap<>(present);
          keys.forEach(left::remove);
          return left;
        });
  }

  private static JsonNode change(DynamoCall call, UnaryOperator<Map<String, String>> change) {
    call.tables()
        .alter(
            call.freshTable(tableName(call.input())),
            it -> it.schema().withTags(change.apply(it.schema().tags())));
    return JsonFields.MAPPER.createObjectNode();
  }

  private static JsonNode list(DynamoCall call) {
    String name = tableName(call.input());
    DynamoTable table = call.tables().fresh(call.covered(name));
    if (table == null) {
      // DynamoDB says so of an ARN that is not the caller's, and no other ARN here is.
      throw new DynamoException(Answers.ACCESS_DENIED, "There is no table " + name + " to list");
    }
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    ArrayNode tags = answer.putArray("Tags");
    new TreeMap<>(table.schema().tags())
        .forEach((key, value) -> tags.addObject().put("Key", key).put("Value", value));
    return answer;
  }

  private static String tableName(Input in) {
    String arn = in.required("ResourceArn", it -> in.string(it, 1, 1283));
    in.check();
    if (!Arns.isTable(arn)) {
      throw DynamoException.validation(
          "Invalid TableArn: Invalid ResourceArn provided as input " + JsonText.brief(arn));
    }
    return in.tableName("ResourceArn", arn);
  }
}

package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.catalog.TableSchema;
import dev.cellar.http.JsonFields;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DynamoException;
import dev.cellar.item.StoredForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;

/** The setting by which a table's items expire. {@link TtlSweeper} deletes them. */
final class TimeToLive {
  /** DynamoDB ignores a time that is this far in the past, as it is likely something else. */
  private static final long MAX_AGE_SECONDS = 5 * 365 * 86_400L;

  private static final BigDecimal LAST_SECOND = BigDecimal.valueOf(Long.MAX_VALUE / 2_000_000);

  private TimeToLive() {}

  static List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.ofTree("UpdateTimeToLive", Role.ADMIN, TimeToLive::update)
            .taking("TableName", "TimeToLiveSpecification"),
        DynamoOperation.ofTree("DescribeTimeToLive", Role.READ, TimeToLive::describe)
            .taking("TableName"));
  }

  /** When a stored item expires, in microseconds, or {@link Long#MAX_VALUE} if it does not. */
  static long dueAt(Bytes item, String attribute, long now) {
    if (StoredForm.attribute(JsonSlice.of(item), attribute)
            instanceof AttributeValue.Num(var seconds)
        && seconds.compareTo(BigDecimal.valueOf(now / 1_000_000 - MAX_AGE_SECONDS)) > 0
        && seconds.compareTo(LAST_SECOND) < 0) {
      return seconds.movePointRight(6).setScale(0, RoundingMode.CEILING).longValueExact();
    }
    return Long.MAX_VALUE;
  }

  private static JsonNode update(DynamoCall call) {
    Input in = call.input();
    String name = in.tableName();
    Input wanted =
        in.required("TimeToLiveSpecification", it -> in.object(it, "Enabled", "AttributeName"));
    boolean enabled = wanted.required("Enabled", wanted::bool);
    String attribute = wanted.required("AttributeName", it -> wanted.string(it, 1, 255));
    call.tables()
        .alter(call.freshTable(name), table -> changed(table.schema(), enabled, attribute));
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    answer
        .putObject("TimeToLiveSpecification")
        .put("Enabled", enabled)
        .put("AttributeName", attribute);
    return answer;
  }

  private static TableSchema changed(TableSchema schema, boolean enabled, String attribute) {
    String active = schema.ttlAttribute();
    if (active != null && !active.equals(attribute)) {
      throw DynamoException.validation(
          "TimeToLive is active on a different AttributeName: current AttributeName is " + active);
    }
    if (enabled == (active != null)) {
      throw DynamoException.validation(
          "TimeToLive is already " + (enabled ? "enabled" : "disabled"));
    }
    return schema.withTtlAttribute(enabled ? attribute : null);
  }

  private static JsonNode describe(DynamoCall call) {
    String attribute = call.freshTable(call.input().tableName()).schema().ttlAttribute();
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    ObjectNode json =
        answer
            .putObject("TimeToLiveDescription")
            .put("TimeToLiveStatus", attribute == null ? "DISABLED" : "ENABLED");
    if (attribute != null) {
      json.put("AttributeName", attribute);
    }
    return answer;
  }
}

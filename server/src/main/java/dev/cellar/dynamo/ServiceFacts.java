package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.http.JsonFields;
import dev.cellar.item.DynamoException;
import java.util.List;

/** What tools ask about the service or about any table. Most of it is that a feature is off. */
final class ServiceFacts {
  private ServiceFacts() {}

  static List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.ofTree("DescribeLimits", Role.READ, _ -> limits()),
        DynamoOperation.ofTree("DescribeEndpoints", Role.READ, ServiceFacts::endpoints),
        DynamoOperation.ofTree("DescribeContinuousBackups", Role.READ, ServiceFacts::backups)
            .taking("TableName"),
        DynamoOperation.ofTree(
                "DescribeKinesisStreamingDestination", Role.READ, ServiceFacts::kinesis)
            .taking("TableName"),
        DynamoOperation.ofTree("DescribeContributorInsights", Role.READ, ServiceFacts::insights)
            .taking("TableName", "IndexName"));
  }

  /** The most that a request may name, since nothing is throttled by units. */
  private static JsonNode limits() {
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    for (String limit :
        List.of("AccountMaxRead", "AccountMaxWrite", "TableMaxRead", "TableMaxWrite")) {
      answer.put(limit + "CapacityUnits", TableParameters.MAX_UNITS);
    }
    return answer;
  }

  /** Any node serves every table, so the caller keeps the address that got it here. */
  private static JsonNode endpoints(DynamoCall call) {
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    answer
        .putArray("Endpoints")
        .addObject()
        .put("Address", call.http().header("Host").orElse(""))
        .put("CachePeriodInMinutes", 1440);
    return answer;
  }

  private static JsonNode backups(DynamoCall call) {
    String name = call.input().tableName();
    if (call.tables().fresh(call.covered(name)) == null) {
      throw new DynamoException("TableNotFoundException", "Table not found: " + name);
    }
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    answer
        .putObject("ContinuousBackupsDescription")
        .put("ContinuousBackupsStatus", "DISABLED")
        .putObject("PointInTimeRecoveryDescription")
        .put("PointInTimeRecoveryStatus", "DISABLED");
    return answer;
  }

  private static JsonNode kinesis(DynamoCall call) {
    ObjectNode answer = named(call);
    answer.putArray("KinesisDataStreamDestinations");
    return answer;
  }

  private static JsonNode insights(DynamoCall call) {
    String index = call.input().name("IndexName");
    ObjectNode answer = named(call).put("ContributorInsightsStatus", "DISABLED");
    return index == null ? answer : answer.put("IndexName", index);
  }

  private static ObjectNode named(DynamoCall call) {
    DynamoTable table = call.freshTable(call.input().tableName());
    return JsonFields.MAPPER.createObjectNode().put("TableName", table.name());
  }
}

package dev.cellar.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.cellar.feed.ChangeIds;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** A program written for a later version must hear that this one lacks what it asks for. */
class UnknownFieldsTest {
  /** Their bodies are the user's own values, or not JSON. */
  private static final String FREE_FORM = ".*(\\{column}|/messages|/v1/backup)";

  @Test
  void everyWriteRefusesAnUnknownMemberOrParameter() throws IOException {
    try (LocalCluster cluster = new LocalCluster()) {
      Http http = cluster.http(cluster.add());
      cluster.create("x", "{}");
      http.put("/v1/datastores/x/groups/x", "{\"from\":\"now\"}").ok();
      http.put("/v1/queues/x", "{}").ok();
      http.put("/v1/datastores/x/indexes/x", "{\"column\":\"c\",\"fields\":[\"f\"]}").ok();
      JsonNode paths = new YAMLMapper().readTree(http.get("/openapi.yaml").body()).path("paths");

      Map<String, Http.Reply> replies = new TreeMap<>();
      for (var path : paths.properties()) {
        String url =
            path.getKey()
                .replace("{id}", ChangeIds.of("x", Bytes.EMPTY, 1))
                .replaceAll("\\{\\w+}", "x");
        for (String verb : List.of("put", "post", "patch", "delete")) {
          String method = verb.toUpperCase(Locale.ROOT);
          if (path.getValue().has(verb)) {
            String[] headers =
                url.equals("/")
                    ? new String[] {"X-Amz-Target", "DynamoDB_20120810.ListTables"}
                    : new String[0];
            replies.put(
                method + url + "?", http.send(method, url + "?later=1", new byte[0], headers));
            if (verb.equals("delete") || !path.getKey().matches(FREE_FORM)) {
              replies.put(
                  method + url, http.send(method, url, "{\"later\":1}".getBytes(UTF_8), headers));
            }
          }
        }
      }
      String operation = "{\"op\":\"put\",\"row\":\"r\",\"column\":\"c\",\"body\":1,\"later\":1}";
      replies.put(
          "operation", http.post("/v1/datastores/x/batch", "{\"operations\":[" + operation + "]}"));

      List<String> accepted = new ArrayList<>();
      replies.forEach((request, reply) -> {
        if (reply.status() != 400 || !reply.text().contains("'later'")) {
          accepted.add(request + ": " + reply);
        }
      });
      assertThat(replies).hasSizeGreaterThan(50);
      assertThat(accepted).isEmpty();
    }
  }
}

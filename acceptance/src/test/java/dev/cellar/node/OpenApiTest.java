package dev.cellar.node;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.cellar.http.Route;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The served description and the route table must agree, in both directions. */
class OpenApiTest {
  private static CellarNode node;
  private static JsonNode api;

  @BeforeAll
  static void start(@TempDir Path data) throws IOException {
    node = CellarNode.start(NodeOptions.of(data, Ports.address()));
    api =
        YAMLMapper.builder()
            .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
            .build()
            .readTree(new Http(node.address()).get("/openapi.yaml").ok().body());
  }

  @AfterAll
  static void stop() {
    node.close();
  }

  @Test
  void describesExactlyThePublicRoutesAndTheirParameters() {
    Map<String, Set<String>> served = new TreeMap<>();
    node.runtime().routes.routes().stream()
        .filter(route -> route.access() != Route.Access.NODE)
        .forEach(route -> served.put(route.method() + " " + route.template(), route.parameters()));
    Map<String, Set<String>> described = new TreeMap<>();
    for (var path : api.get("paths").properties()) {
      for (var operation : path.getValue().properties()) {
        if (!operation.getKey().equals("parameters")) {
          described.put(
              operation.getKey().toUpperCase(Locale.ROOT) + " " + path.getKey(),
              parameters(path.getValue(), operation.getValue(), "query"));
          Set<String> inTemplate =
              Pattern.compile("\\{(\\w+)}")
                  .matcher(path.getKey())
                  .results()
                  .map(it -> it.group(1))
                  .collect(Collectors.toSet());
          assertThat(parameters(path.getValue(), operation.getValue(), "path"))
              .as(path.getKey())
              .isEqualTo(inTemplate);
        }
      }
    }
    assertThat(described).isNotEmpty().containsExactlyInAnyOrderEntriesOf(served);
  }

  @Test
  void everyOperationHasAnIdOfItsOwn() {
    assertThat(api.get("paths").findValuesAsText("operationId"))
        .hasSameSizeAs(publicRoutes())
        .doesNotHaveDuplicates();
  }

  @Test
  void everyRouteRefusesAConditionUnlessItIsDescribedToTakeOne() {
    for (Route route : publicRoutes()) {
      JsonNode path = api.get("paths").get(route.template());
      JsonNode operation = path.get(route.method().toLowerCase(Locale.ROOT));
      for (String header : List.of("If-Match", "If-None-Match")) {
        assertThat(parameters(path, operation, "header").contains(header))
            .as("%s on %s %s", header, route.method(), route.template())
            .isEqualTo(route.conditional());
        if (!route.conditional()) {
          String filled = route.template().replaceAll("\\{\\w+}", "x");
          assertThat(
                  new Http(node.address())
                      .send(route.method(), filled, new byte[0], header, "*")
                      .problem(400, "unsupported"))
              .contains(header);
        }
      }
    }
  }

  private static List<Route> publicRoutes() {
    return node.runtime().routes.routes().stream()
        .filter(it -> it.access() != Route.Access.NODE)
        .toList();
  }

  @Test
  void everyReferenceResolves() {
    assertThat(api.findValuesAsText("$ref"))
        .isNotEmpty()
        .allSatisfy(reference ->
            assertThat(api.at(reference.substring(1)).isObject()).as(reference).isTrue());
  }

  private static Set<String> parameters(JsonNode path, JsonNode operation, String place) {
    return Stream.concat(
            path.path("parameters").valueStream(), operation.path("parameters").valueStream())
        .map(parameter ->
            parameter.has("$ref") ? api.at(parameter.get("$ref").asText().substring(1)) : parameter)
        .filter(parameter -> parameter.get("in").asText().equals(place))
        .map(parameter -> parameter.get("name").asText())
        .collect(Collectors.toSet());
  }
}

package dev.cellar.dynamo;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.core.SdkBytes;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.QueryRequest;
import software.amazon.awssdk.services.dynamodb.model.QueryResponse;

/** Random queries and scans of a table and its indexes, against a plain model. */
class ReadsModelTest extends DynamoTestBase {
  private static final List<String> OPERATORS =
      List.of("", "=", "<", "<=", ">", ">=", "BETWEEN", "begins_with");

  /** A table or one of its indexes. {@code shown} is null if it has every attribute. */
  private record View(
      @Nullable String index,
      String partition,
      @Nullable String sort,
      @Nullable Set<String> shown) {
    boolean holds(Map<String, AttributeValue> item) {
      return item.containsKey(partition) && (sort == null || item.containsKey(sort));
    }

    Map<String, AttributeValue> show(Map<String, AttributeValue> item) {
      Map<String, AttributeValue> copy = new HashMap<>(item);
      copy.keySet().removeIf(name -> shown != null && !shown.contains(name));
      return copy;
    }
  }

  private final Map<List<AttributeValue>, Map<String, AttributeValue>> model = new HashMap<>();
  private final Map<String, List<AttributeValue>> pools = new HashMap<>();
  private Random random = new Random(0);
  private String table = "";

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({"3, B, S, N", "4, S, S, S"})
  void equalAPlainModelWithOtherTypes(long seed, String pk, String sk, String other) {
    equalAPlainModel(seed, pk, sk, other);
  }

  @ParameterizedTest
  @CsvSource({"1, S, N, B", "2, N, B, S"})
  void equalAPlainModel(long seed, String pk, String sk, String other) {
    random = new Random(seed);
    pools.put("pk", pool(pk, 2048).subList(0, 3));
    pools.put("sk", pool(sk, 1024));
    pools.put("g", pool(sk, 2048).subList(0, 2));
    pools.put("o.x", pool(other, 1024));
    table =
        table(
            it ->
                it.localSecondaryIndexes(local ->
                        local
                            .indexName("local")
                            .keySchema(keySchema("pk", "o.x"))
                            .projection(shown ->
                                shown.projectionType(ProjectionType.INCLUDE).nonKeyAttributes("n")))
                    .globalSecondaryIndexes(
                        TablesTest.global("global", ProjectionType.ALL, "g", "o.x")),
            "pk:" + pk,
            "sk:" + sk,
            "g:" + sk,
            "o.x:" + other);
    List<View> views =
        new ArrayList<>(
            List.of(
                new View(null, "pk", "sk", null),
                new View("local", "pk", "o.x", Set.of("pk", "sk", "o.x", "n")),
                new View("global", "g", "o.x", null)));
    write(50);
    views.forEach(view -> check(view, () -> {}));

    dynamo.updateTable(it ->
        it.tableName(table)
            .attributeDefinitions(definitions("g:" + sk))
            .globalSecondaryIndexUpdates(one ->
                one.create(index ->
                    index
                        .indexName("late")
                        .keySchema(keySchema("g"))
                        .projection(shown -> shown.projectionType(ProjectionType.KEYS_ONLY)))));
    views.add(new View("late", "g", null, Set.of("pk", "sk", "g")));
    write(40);
    awaitIndexes(table);
    Iterator<String> rows =
        http.list("/v1/datastores/" + table + "/rows", "cells").stream()
            .map(it -> it.get("row").asText())
            .distinct()
            .iterator();
    for (View view : views) {
      String split = "/v1/datastores/" + table + "/split?at=";
      check(
          view, () -> http.post(split + Http.encode(rows.hasNext() ? rows.next() : "x"), "").ok());
      if (view.index != null) {
        JsonNode found =
            http.get("/v1/datastores/" + table + "/indexes/" + view.index + "/verify").ok().json();
        assertThat(found.get("missing")).isEmpty();
      }
    }
  }

  private void write(int count) {
    for (int i = 0; i < count; i++) {
      Map<String, AttributeValue> item = new HashMap<>(Map.of("pk", any("pk"), "sk", any("sk")));
      List<AttributeValue> key = List.of(item.get("pk"), item.get("sk"));
      if (random.nextInt(6) == 0) {
        dynamo.deleteItem(it -> it.tableName(table).key(item));
        model.remove(key);
        continue;
      }
      Stream.of("g", "o.x").filter(_ -> random.nextInt(5) > 0).forEach(it -> item.put(it, any(it)));
      item.put("n", n(random.nextInt(4)));
      item.put("rest", s("r" + i));
      dynamo.putItem(it -> it.tableName(table).item(item));
      model.put(key, item);
    }
  }

  /** The action runs between two pages of the scan. */
  private void check(View view, Runnable meanwhile) {
    List<Map<String, AttributeValue>> held =
        model.values().stream().filter(view::holds).map(view::show).toList();
    List<Map<String, AttributeValue>> scanned = new ArrayList<>();
    int segments = 1 + random.nextInt(3);
    for (int i = 0; i < segments; i++) {
      int segment = i;
      dynamo
          .scanPaginator(it ->
              it.tableName(table)
                  .indexName(view.index)
                  .limit(4)
                  .segment(segment)
                  .totalSegments(segments))
          .forEach(page -> {
            if (scanned.isEmpty() && page.count() > 0) {
              meanwhile.run();
            }
            scanned.addAll(page.items());
          });
    }
    assertThat(scanned).as("a scan of %s", view).containsExactlyInAnyOrderElementsOf(held);
    for (String operator : view.sort == null ? List.of("") : OPERATORS) {
      checkQuery(view, operator, held);
    }
  }

  private void checkQuery(View view, String operator, List<Map<String, AttributeValue>> held) {
    AttributeValue partition = any(view.partition);
    Map<String, String> names = new HashMap<>(Map.of("#p", view.partition));
    Map<String, AttributeValue> values = new HashMap<>(Map.of(":p", partition));
    Predicate<Map<String, AttributeValue>> wanted = it -> it.get(view.partition).equals(partition);
    String condition = "#p = :p";
    if (!operator.isEmpty()) {
      List<AttributeValue> ends =
          Stream.of(any(view.sort), any(view.sort)).sorted(ReadsModelTest::compare).toList();
      AttributeValue a = operator.startsWith("<") ? ends.getLast() : ends.getFirst();
      if (operator.equals("begins_with") && a.n() != null) {
        return;
      }
      names.put("#s", view.sort);
      values.put(":a", a);
      condition +=
          switch (operator) {
            case "BETWEEN" -> {
              values.put(":b", ends.getLast());
              yield " AND #s BETWEEN :a AND :b";
            }
            case "begins_with" -> " AND begins_with(#s, :a)";
            default -> " AND #s " + operator + " :a";
          };
      wanted = wanted.and(it -> passes(it.get(view.sort), operator, a, ends.getLast()));
    }
    long read = held.stream().filter(wanted).count();
    // A query refuses a filter on what its index does not project.
    boolean filtered = random.nextBoolean() && (view.shown == null || view.shown.contains("n"));
    if (filtered) {
      values.put(":n", n(0));
      wanted = wanted.and(it -> !n(0).equals(it.get("n")));
    }
    boolean forward = random.nextBoolean();
    QueryRequest request =
        QueryRequest.builder()
            .tableName(table)
            .indexName(view.index)
            .keyConditionExpression(condition)
            .filterExpression(filtered ? "n <> :n" : null)
            .expressionAttributeNames(names)
            .expressionAttributeValues(values)
            .scanIndexForward(forward)
            .limit(random.nextBoolean() ? null : 1 + random.nextInt(4))
            .build();
    List<QueryResponse> pages = dynamo.queryPaginator(request).stream().toList();
    List<Map<String, AttributeValue>> found =
        pages.stream().flatMap(it -> it.items().stream()).toList();
    assertThat(found)
        .as("%s on %s", operator, view)
        .containsExactlyInAnyOrderElementsOf(held.stream().filter(wanted).toList());
    assertThat(pages.stream().mapToLong(QueryResponse::scannedCount).sum()).isEqualTo(read);
    if (view.sort != null) {
      Comparator<Map<String, AttributeValue>> order =
          Comparator.comparing(it -> it.get(view.sort), ReadsModelTest::compare);
      assertThat(found).isSortedAccordingTo(forward ? order : order.reversed());
    }
  }

  private static boolean passes(
      AttributeValue value, String operator, AttributeValue a, AttributeValue b) {
    int order = compare(value, a);
    return switch (operator) {
      case "=" -> order == 0;
      case "<" -> order < 0;
      case "<=" -> order <= 0;
      case ">" -> order > 0;
      case ">=" -> order >= 0;
      case "BETWEEN" -> order >= 0 && compare(value, b) <= 0;
      default -> order == 0 || Arrays.mismatch(bytes(value), bytes(a)) == bytes(a).length;
    };
  }

  private static int compare(AttributeValue left, AttributeValue right) {
    return left.n() != null
        ? new BigDecimal(left.n()).compareTo(new BigDecimal(right.n()))
        : Arrays.compareUnsigned(bytes(left), bytes(right));
  }

  private static byte[] bytes(AttributeValue value) {
    return value.s() != null ? value.s().getBytes(UTF_8) : value.b().asByteArray();
  }

  private AttributeValue any(String attribute) {
    List<AttributeValue> pool = pools.get(attribute);
    return pool.get(random.nextInt(pool.size()));
  }

  /** Awkward values. The first two are as long as may be, and differ only at their ends. */
  private static List<AttributeValue> pool(String type, int longest) {
    String stem = "a".repeat(longest - 1);
    return switch (type) {
      case "S" ->
          Stream.of(stem + "b", stem + "a", "a", "a\0", "ab", "A", "\uffff", "\ud83d\ude00", "\"")
              .map(DynamoTestBase::s)
              .toList();
      case "N" ->
          Stream.of(
                  "9".repeat(38), "9".repeat(37) + "8", "0", "-1", "-1.5", "-10", "0.01", "2", "10")
              .map(DynamoTestBase::n)
              .toList();
      default ->
          Stream.of(
                  stem + "\u00ff",
                  stem + "\0",
                  "a",
                  "\0",
                  "\0\0",
                  "\u00ff",
                  "\u00ff\u00ff",
                  "a\u00ff",
                  "b")
              .map(it -> AttributeValue.fromB(SdkBytes.fromString(it, ISO_8859_1)))
              .toList();
    };
  }
}

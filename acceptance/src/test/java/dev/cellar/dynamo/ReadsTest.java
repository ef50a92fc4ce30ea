package dev.cellar.dynamo;

import static dev.cellar.testkit.CommandResult.cellar;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import java.math.BigDecimal;
import java.nio.file.Path;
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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.core.SdkBytes;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.IndexStatus;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.QueryRequest;
import software.amazon.awssdk.services.dynamodb.model.QueryResponse;
import software.amazon.awssdk.services.dynamodb.model.ReturnConsumedCapacity;
import software.amazon.awssdk.services.dynamodb.model.Select;
import software.amazon.awssdk.services.dynamodb.model.TableDescription;
import software.amazon.awssdk.services.dynamodb.model.TableStatus;

/** Query and Scan, on tables and their indexes. */
class ReadsTest extends DynamoTestBase {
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

  @Test
  void aPageEndsWithTheItemThatFillsOneMegabyte() {
    String name = table("pk:S", "sk:N");
    for (int i = 0; i < 5; i++) {
      Map<String, AttributeValue> item =
          Map.of("pk", s("p"), "sk", n(i), "text", s("x".repeat(300_000)));
      dynamo.putItem(it -> it.tableName(name).item(item));
    }
    QueryResponse page =
        dynamo.query(
            byPartition(name)
                .select(Select.COUNT)
                .returnConsumedCapacity(ReturnConsumedCapacity.TOTAL)
                .build());
    assertThat(page.count()).isEqualTo(4);
    assertThat(page.hasItems()).isFalse();
    assertThat(page.lastEvaluatedKey()).isEqualTo(Map.of("pk", s("p"), "sk", n(3)));
    assertThat(page.consumedCapacity().capacityUnits()).isEqualTo(146.5);
    Map<String, AttributeValue> foreign = Map.of("pk", s("q"), "sk", n(3));
    assertThat(invalid(() -> dynamo.query(byPartition(name).exclusiveStartKey(foreign).build())))
        .contains("outside query boundaries");
  }

  @Test
  void onlyALocalIndexFetchesWhatItDoesNotProject() {
    String name = indexed();
    QueryRequest local = byPartition(name).indexName("local").build();
    assertThat(dynamo.query(local.copy(it -> it.projectionExpression("more"))).items())
        .containsExactly(Map.of("more", s("m")));
    assertThat(
            invalid(() ->
                dynamo.scan(
                    it -> it.tableName(name).indexName("global").projectionExpression("more"))))
        .contains("does not project [more]");
    dynamo.updateTable(it ->
        it.tableName(name)
            .globalSecondaryIndexUpdates(one -> one.delete(index -> index.indexName("global"))));
    assertThat(invalid(() -> dynamo.scan(it -> it.tableName(name).indexName("global"))))
        .contains("does not have the specified index");
  }

  @Test
  void aFilterOnWhatAnIndexDoesNotProjectIsRefusedInAQueryAndMissesInAScan() {
    String name = indexed();
    String exists = "attribute_exists(more)";
    String fault = "Secondary index %s does not project one or more filter attributes: [more]";
    Map.of("local", "pk", "global", "a")
        .forEach((index, key) -> {
          AttributeValue value = key.equals("a") ? n(1) : s("p");
          QueryRequest query =
              QueryRequest.builder()
                  .tableName(name)
                  .indexName(index)
                  .keyConditionExpression(key + " = :k")
                  .expressionAttributeValues(Map.of(":k", value))
                  .filterExpression(exists)
                  .build();
          String select = "SELECT * FROM %s.\"%s\" WHERE more = 'm'".formatted(name, index);
          assertThat(invalid(() -> dynamo.query(query))).endsWith(fault.formatted(index));
          assertThat(
                  invalid(() ->
                      dynamo.executeStatement(
                          it -> it.statement(select + " AND " + key + " = ?").parameters(value))))
              .endsWith(fault.formatted(index));
          var scan =
              dynamo.scan(it -> it.tableName(name).indexName(index).filterExpression(exists));
          assertThat(List.of(scan.count(), scan.scannedCount())).containsExactly(0, 1);
          assertThat(dynamo.executeStatement(it -> it.statement(select)).items()).isEmpty();
        });
    assertThat(
            invalid(() ->
                dynamo.scan(it ->
                    it.tableName(name)
                        .indexName("local")
                        .select(Select.ALL_ATTRIBUTES)
                        .filterExpression(exists))))
        .endsWith(fault.formatted("local"));
  }

  @Test
  void cellarsOwnQueriesCoverEverySortKeyUnlessTheyNameAColumn() {
    String name = indexed();
    dynamo.putItem(it -> it.tableName(name).item(Map.of("pk", s("p"), "sk", s("BASE"))));
    String find = "/v1/datastores/" + name + "/find";
    assertThat(http.post(find, "{}").ok().json().get("cells")).hasSize(2);
    assertThat(http.post(find, "{\"column\":\"BASE\"}").ok().json().get("cells")).hasSize(1);
    assertThat(cellar("count", name, "--url", cluster.url()).ok().out().strip()).isEqualTo("2");
    for (String command : List.of("find", "export")) {
      assertThat(cellar(command, name, "a=1", "--url", cluster.url()).ok().out())
          .contains("\"sk\":\"k\"");
    }
  }

  @Test
  void halfASurrogatePairIsNoKeyOfAnIndex() {
    String name = table("pk:S");
    String put =
        """
        {"TableName":"%s","Item":{"pk":{"S":"old"},"g":{"S":"g"},"o":{"S":"%s"}}}\
        """
            .formatted(name, "\\ud800".repeat(1000));
    http.post("/", put, "X-Amz-Target", "DynamoDB_20120810.PutItem").ok();
    Map<String, AttributeValue> sound = Map.of("pk", s("new"), "g", s("g"), "o", s("o"));
    dynamo.putItem(it -> it.tableName(name).item(sound));
    dynamo.updateTable(it ->
        it.tableName(name)
            .attributeDefinitions(definitions("g:S", "o:S"))
            .globalSecondaryIndexUpdates(one ->
                one.create(index ->
                    index
                        .indexName("late")
                        .keySchema(keySchema("g", "o"))
                        .projection(shown -> shown.projectionType(ProjectionType.ALL)))));
    assertThat(http.post("/", put, "X-Amz-Target", "DynamoDB_20120810.PutItem").expect(400).text())
        .contains("not valid Unicode");
    awaitIndexes(name);
    assertThat(dynamo.scan(it -> it.tableName(name).indexName("late")).items())
        .containsExactly(sound);
  }

  @Test
  void anUpdateCannotCreateAnItemWhoseKeyIsTooLongForAnIndex() {
    String name =
        table(
            it ->
                it.globalSecondaryIndexes(
                    TablesTest.global("inverted", ProjectionType.ALL, "sk", "pk")),
            "pk:S",
            "sk:S");
    Map<String, AttributeValue> key = Map.of("pk", s("p".repeat(1025)), "sk", s("k"));
    assertThat(invalid(() -> dynamo.updateItem(it -> it.tableName(name).key(key))))
        .contains("Size limit exceeded for Index Key pk");
    dynamo.deleteItem(it -> it.tableName(name).key(key));
  }

  @Test
  void aTableHasHistoryErasureAndBackups(@TempDir Path folder) {
    String name = indexed();
    Map<String, AttributeValue> item = Map.of("pk", s("p"), "sk", s("k"), "a", n(2));
    dynamo.putItem(it -> it.tableName(name).item(item));
    assertThat(http.list(Http.cell(name, "p", "k") + "/history", "cells"))
        .extracting(it -> it.at("/body/a").asInt())
        .containsExactly(2, 1);
    assertThat(
            http.post("/v1/datastores/" + name + "/find", "{\"column\":\"*\",\"where\":{\"a\":2}}")
                .ok()
                .json()
                .get("cells"))
        .hasSize(1);
    Cluster.eventually().untilAsserted(() -> assertThat(describe(name).itemCount()).isEqualTo(1));

    String copy = "_" + "c".repeat(254);
    cellar("backup", folder.toString(), "--url", cluster.url()).ok();
    cellar("restore", folder.toString(), "--datastore", name, "--as", copy, "--url", cluster.url())
        .ok();
    awaitIndexes(copy);
    assertThat(dynamo.query(byPartition(copy).indexName("local").build()).items())
        .containsExactly(item);
    http.post("/v1/datastores/" + copy + "/rows/p/erase", "").ok();
    assertThat(dynamo.scan(it -> it.tableName(copy).indexName("global")).items()).isEmpty();
    assertThat(dynamo.scan(it -> it.tableName(name).indexName("global")).items())
        .containsExactly(item);
    dynamo.deleteTable(it -> it.tableName(copy));
  }

  /** A table with one item, and two indexes that project only keys. */
  private String indexed() {
    String name =
        table(
            it ->
                it.localSecondaryIndexes(local ->
                        local
                            .indexName("local")
                            .keySchema(keySchema("pk", "a"))
                            .projection(shown -> shown.projectionType(ProjectionType.KEYS_ONLY)))
                    .globalSecondaryIndexes(
                        TablesTest.global("global", ProjectionType.KEYS_ONLY, "a")),
            "pk:S",
            "sk:S",
            "a:N");
    dynamo.putItem(it ->
        it.tableName(name).item(Map.of("pk", s("p"), "sk", s("k"), "a", n(1), "more", s("m"))));
    return name;
  }

  private static QueryRequest.Builder byPartition(String table) {
    return QueryRequest.builder()
        .tableName(table)
        .keyConditionExpression("pk = :p")
        .expressionAttributeValues(Map.of(":p", s("p")));
  }

  private static TableDescription describe(String table) {
    return dynamo.describeTable(it -> it.tableName(table)).table();
  }

  private static void awaitIndexes(String table) {
    Cluster.eventually().until(() -> describe(table).tableStatus() == TableStatus.ACTIVE);
    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(describe(table).globalSecondaryIndexes())
                .allMatch(it -> it.indexStatus() == IndexStatus.ACTIVE));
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
          Stream.of(any(view.sort), any(view.sort)).sorted(ReadsTest::compare).toList();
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
    boolean filtered = random.nextBoolean();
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
          Comparator.comparing(it -> it.get(view.sort), ReadsTest::compare);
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

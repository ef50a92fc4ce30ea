package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.http.urlconnection.ProxyConfiguration;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.DynamoDbClientBuilder;
import software.amazon.awssdk.services.dynamodb.model.AttributeDefinition;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.BillingMode;
import software.amazon.awssdk.services.dynamodb.model.CreateTableRequest;
import software.amazon.awssdk.services.dynamodb.model.DynamoDbException;
import software.amazon.awssdk.services.dynamodb.model.IndexStatus;
import software.amazon.awssdk.services.dynamodb.model.KeySchemaElement;
import software.amazon.awssdk.services.dynamodb.model.KeyType;
import software.amazon.awssdk.services.dynamodb.model.TableDescription;
import software.amazon.awssdk.services.dynamodb.model.TableStatus;

/**
 * The AWS SDK for Java on two shards of one node each, which all such tests share. The tables that
 * a test makes here are deleted after it.
 */
@ExtendWith(DynamoTestBase.SharedNodes.class)
abstract class DynamoTestBase {
  private static final AtomicInteger NAMES = new AtomicInteger();

  static LocalCluster cluster;
  static DynamoDbClient dynamo;

  /** The first node, which the SDK calls too, through Cellar's own API. */
  static Http http;

  private final List<String> made = new ArrayList<>();

  /** Keeps the nodes for one run of JUnit, which under Maven is one class. */
  static final class SharedNodes implements BeforeAllCallback {
    @Override
    public void beforeAll(ExtensionContext context) {
      cluster =
          context
              .getRoot()
              .getStore(ExtensionContext.Namespace.GLOBAL)
              .getOrComputeIfAbsent(
                  SharedNodes.class, _ -> LocalCluster.unreplicated(2), LocalCluster.class);
    }
  }

  @BeforeAll
  static synchronized void connect() {
    String address = cluster.addresses().getFirst();
    http = new Http(address);
    dynamo = client("http://" + address, "dummy", "dummy").build();
  }

  @AfterEach
  void deleteTables() {
    made.forEach(name -> http.delete("/v1/datastores/" + name));
  }

  /** A client that does not retry, reads no settings of this machine, and calls only this URL. */
  static DynamoDbClientBuilder client(String url, String keyId, String secret) {
    System.setProperty("aws.disableEc2Metadata", "true");
    return DynamoDbClient.builder()
        .endpointOverride(URI.create(url))
        .region(Region.US_EAST_1)
        .defaultsMode(DefaultsMode.LEGACY)
        .credentialsProvider(
            StaticCredentialsProvider.create(AwsBasicCredentials.create(keyId, secret)))
        .overrideConfiguration(it ->
            it.retryStrategy(AwsRetryStrategy.doNotRetry())
                .defaultProfileFile(ProfileFile.aggregator().build()))
        .httpClientBuilder(transport());
  }

  static UrlConnectionHttpClient.Builder transport() {
    return UrlConnectionHttpClient.builder()
        .proxyConfiguration(
            ProxyConfiguration.builder()
                .useSystemPropertyValues(false)
                .useEnvironmentVariablesValues(false)
                .build());
  }

  /** Makes a table with keys such as {@code "pk:S", "sk:N"}, and gives its name. */
  String table(String... keys) {
    return table(_ -> {}, keys);
  }

  /** The same with further settings. Attributes beyond the first two are only defined. */
  String table(Consumer<CreateTableRequest.Builder> more, String... attributes) {
    CreateTableRequest.Builder request =
        CreateTableRequest.builder()
            .tableName("table" + NAMES.incrementAndGet())
            .billingMode(BillingMode.PAY_PER_REQUEST)
            .attributeDefinitions(definitions(attributes))
            .keySchema(keySchema(Stream.of(attributes).limit(2).toArray(String[]::new)));
    more.accept(request);
    String name = dynamo.createTable(request.build()).tableDescription().tableName();
    made.add(name);
    return name;
  }

  static List<AttributeDefinition> definitions(String... attributes) {
    return Stream.of(attributes)
        .map(it -> it.split(":", 2))
        .map(it -> AttributeDefinition.builder().attributeName(it[0]).attributeType(it[1]).build())
        .toList();
  }

  /** The names may be followed by their types. */
  static List<KeySchemaElement> keySchema(String... keys) {
    return IntStream.range(0, keys.length)
        .mapToObj(i ->
            KeySchemaElement.builder()
                .attributeName(keys[i].split(":", 2)[0])
                .keyType(i == 0 ? KeyType.HASH : KeyType.RANGE)
                .build())
        .toList();
  }

  static AttributeValue s(String text) {
    return AttributeValue.fromS(text);
  }

  static AttributeValue n(Object number) {
    return AttributeValue.fromN(number.toString());
  }

  /** Requires an error of this type, and gives its message. */
  static String refusal(String type, ThrowingCallable call) {
    DynamoDbException error = catchThrowableOfType(DynamoDbException.class, call);
    assertThat(error).as("a " + type).isNotNull();
    assertThat(error.awsErrorDetails().errorCode()).as(error.getMessage()).isEqualTo(type);
    return error.awsErrorDetails().errorMessage();
  }

  /** One of an SDK's attempts at a call, sent in some second. Single quotes stand for double. */
  static JsonNode attempt(
      Http node, String operation, String id, int number, String second, String members) {
    return node.post(
            "/",
            ("{" + members + "}").replace('\'', '"'),
            "X-Amz-Target",
            "DynamoDB_20120810." + operation,
            "Content-Type",
            "application/x-amz-json-1.0",
            "amz-sdk-invocation-id",
            id,
            "amz-sdk-request",
            "attempt=" + number + "; max=9",
            "X-Amz-Date",
            "20270101T0000" + second + "Z")
        .json();
  }

  static String errorIn(JsonNode answer) {
    return answer.path("__type").asText("none").replaceFirst(".*#", "");
  }

  static String invalid(ThrowingCallable call) {
    return refusal("ValidationException", call);
  }

  static TableDescription described(String table) {
    return dynamo.describeTable(it -> it.tableName(table)).table();
  }

  static void awaitIndexes(String table) {
    Cluster.eventually().until(() -> described(table).tableStatus() == TableStatus.ACTIVE);
    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(described(table).globalSecondaryIndexes())
                .allMatch(it -> it.indexStatus() == IndexStatus.ACTIVE));
  }
}

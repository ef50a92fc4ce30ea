package dev.cellar.dynamo;

import static dev.cellar.dynamo.DynamoTestBase.definitions;
import static dev.cellar.dynamo.DynamoTestBase.keySchema;
import static dev.cellar.dynamo.DynamoTestBase.refusal;
import static dev.cellar.dynamo.DynamoTestBase.s;
import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.auth.SigningKey;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.io.StringReader;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.BillingMode;
import software.amazon.awssdk.services.dynamodb.model.KeysAndAttributes;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;

/** DynamoDB's API on a node with credentials, whose folder began as one of release 0.1.0. */
class SignaturesTest {
  private static final LocalCluster CLUSTER = new LocalCluster();
  private static final String LIST = "DynamoDB_20120810.ListTables";
  private static final Map<String, AttributeValue> KEY = Map.of("pk", s("k"));

  private static Path folder;
  private static TrustManager[] trust;
  private static Http stranger;
  private static AwsBasicCredentials admin;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException, GeneralSecurityException {
    folder = home.resolve("credentials");
    trust = ClusterCredentials.create(folder).issue(List.of()).trust().getTrustManagers();
    Files.delete(SigningKey.file(folder));
    String address = CLUSTER.add(it -> it.secured(NodeOptions.Security.of(folder)));
    assertThat(token("create", "old", "--role", "read", "--aws").err()).contains("signing.key");
    cellar("credentials", folder.toString()).ok();
    CLUSTER.restart(address);
    Cluster.eventually().untilAsserted(() -> CLUSTER.http().get("/ready").ok());

    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(null, trust, null);
    stranger = new Http(address, tls);
    admin = key("ops", "--role", "admin");
    for (String name : List.of("mine", "hidden")) {
      client(admin)
          .createTable(it ->
              it.tableName(name)
                  .billingMode(BillingMode.PAY_PER_REQUEST)
                  .attributeDefinitions(definitions("pk:S"))
                  .keySchema(keySchema("pk")));
    }
  }

  @AfterAll
  static void stop() {
    CLUSTER.close();
  }

  @Test
  void aKeyHasItsTokensRoleAndScope() throws IOException {
    DynamoDbClient reader = client(key("reader", "--role", "read"));
    assertThat(reader.scan(it -> it.tableName("hidden")).count()).isZero();
    denied(() -> reader.putItem(it -> it.tableName("mine").item(KEY)));
    denied(() -> reader.executeStatement(it -> it.statement("DELETE FROM mine WHERE pk = 'k'")));

    DynamoDbClient app = client(key("app", "--role", "write", "--datastore", "mine"));
    app.putItem(it -> it.tableName("mine").item(KEY));
    assertThat(app.listTables().tableNames()).containsExactly("mine");
    denied(() -> app.deleteTable(it -> it.tableName("mine")));
    denied(() -> app.describeTable(it -> it.tableName("absent")));
    denied(() -> app.scan(it -> it.tableName("arn:aws:dynamodb:x:1:table/hidden")));
    denied(() -> app.executeStatement(it -> it.statement("SELECT * FROM hidden")));
    KeysAndAttributes keys = KeysAndAttributes.builder().keys(List.of(KEY)).build();
    denied(() -> app.batchGetItem(it -> it.requestItems(Map.of("mine", keys, "hidden", keys))));
    List<TransactWriteItem> both =
        Stream.of("mine", "hidden")
            .map(
                name -> TransactWriteItem.builder().put(it -> it.tableName(name).item(KEY)).build())
            .toList();
    denied(() -> app.transactWriteItems(it -> it.transactItems(both)));
    assertThat(CLUSTER.http().list("/v1/events?target=datastores/mine&kind=create", "events"))
        .extracting(it -> it.path("actor").asText())
        .containsExactly("ops");
  }

  @Test
  void aKeyEndsWithItsToken() throws IOException {
    DynamoDbClient revoked = client(key("revoked", "--role", "read"));
    revoked.listTables();
    token("revoke", "revoked").ok();
    refusal("UnrecognizedClientException", revoked::listTables);

    DynamoDbClient brief = client(key("brief", "--role", "read", "--expires", "1s"));
    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(refusal("UnrecognizedClientException", brief::listTables))
                .contains("expired"));
  }

  @Test
  void aKeySignsForOneRegionAfterAnother() {
    for (String region : List.of("one", "two", "one")) {
      try (DynamoDbClient client =
          DynamoTestBase.client(url(), admin.accessKeyId(), admin.secretAccessKey())
              .region(Region.of(region))
              .httpClientBuilder(DynamoTestBase.transport().tlsTrustManagersProvider(() -> trust))
              .build()) {
        assertThat(client.listTables().tableNames()).hasSize(2);
      }
    }
  }

  @Test
  void aSignatureHoldsOnlyForItsOwnRequestAndTime() {
    assertThat(send(admin, Duration.ofMinutes(-10), LIST, "{}").get("TableNames")).hasSize(2);
    AwsBasicCredentials wrong = AwsBasicCredentials.create(admin.accessKeyId(), "guess");
    assertThat(
            List.of(
                send(wrong, Duration.ZERO, LIST, "{}"),
                send(admin, Duration.ZERO, LIST, "{ }"),
                send(admin, Duration.ZERO, "DynamoDB_20120810.DescribeLimits", "{}"),
                send(admin, Duration.ofMinutes(-16), LIST, "{}"),
                send(admin, Duration.ofMinutes(16), LIST, "{}")))
        .allSatisfy(
            it -> assertThat(it.path("__type").asText()).endsWith("#InvalidSignatureException"));
    assertThat(stranger.post("/", "{}", "X-Amz-Target", LIST).expect(400).text())
        .contains("#MissingAuthenticationTokenException");
    assertThat(stranger.post("/", "{}", "X-Amz-Target", LIST, "Authorization", "Bearer x").text())
        .contains("#IncompleteSignatureException");
  }

  /** Signs a ListTables with an empty body, and sends that signature with this target and body. */
  private static JsonNode send(AwsBasicCredentials key, Duration skew, String target, String body) {
    SdkHttpRequest signed =
        AwsV4HttpSigner.create()
            .sign(it ->
                it.identity(key)
                    .request(
                        SdkHttpRequest.builder()
                            .method(SdkHttpMethod.POST)
                            .uri(URI.create(url() + "/"))
                            .putHeader("X-Amz-Target", LIST)
                            .build())
                    .payload(ContentStreamProvider.fromUtf8String("{}"))
                    .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "dynamodb")
                    .putProperty(AwsV4HttpSigner.REGION_NAME, "local")
                    .putProperty(
                        AwsV4HttpSigner.SIGNING_CLOCK, Clock.offset(Clock.systemUTC(), skew)))
            .request();
    String[] headers =
        signed.headers().entrySet().stream()
            .filter(it -> !it.getKey().equalsIgnoreCase("Host"))
            .flatMap(it ->
                Stream.of(
                    it.getKey(), it.getValue().contains(LIST) ? target : it.getValue().getFirst()))
            .toArray(String[]::new);
    return stranger.post("/", body, headers).json();
  }

  private static void denied(Runnable call) {
    refusal("AccessDeniedException", call::run);
  }

  private static String url() {
    return "https://" + CLUSTER.addresses().getFirst();
  }

  private static DynamoDbClient client(AwsBasicCredentials key) {
    return DynamoTestBase.client(url(), key.accessKeyId(), key.secretAccessKey())
        .httpClientBuilder(DynamoTestBase.transport().tlsTrustManagersProvider(() -> trust))
        .build();
  }

  private static AwsBasicCredentials key(String name, String... options) throws IOException {
    String[] arguments =
        Stream.concat(Stream.of("create", name, "--aws"), Stream.of(options))
            .toArray(String[]::new);
    Properties printed = new Properties();
    printed.load(new StringReader(token(arguments).ok().out()));
    return AwsBasicCredentials.create(
        printed.getProperty("AWS_ACCESS_KEY_ID"), printed.getProperty("AWS_SECRET_ACCESS_KEY"));
  }

  private static CommandResult token(String... arguments) {
    return cellar(
        Stream.of(
                List.of("token"),
                List.of(arguments),
                List.of("--url", url(), "--credentials", folder.toString()))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }
}

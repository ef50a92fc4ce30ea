package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.http.HttpHost;
import dev.cellar.testkit.Ports;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;

class StartingNodeTest {
  @Test
  void itsRefusalIsOneOfDynamoDbs() {
    String address = Ports.address();
    try (HttpHost _ = new HttpHost(address, null, DynamoFront::plainRefusal);
        DynamoDbClient dynamo = DynamoTestBase.client("http://" + address, "a", "b").build()) {
      assertThat(DynamoTestBase.refusal("ServiceUnavailable", dynamo::listTables))
          .contains("starting");
    }
  }
}

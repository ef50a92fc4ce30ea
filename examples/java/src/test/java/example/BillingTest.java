package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Trigger;
import dev.cellar.junit.CellarExtension;
import dev.cellar.junit.TemporaryCellar;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(CellarExtension.class)
class BillingTest {
  @Test
  void billsAFinishedTripAndOutlastsIt(TemporaryCellar cellar) {
    CellarClient client = cellar.client();
    client.createDatastore("trips", DatastoreOptions.NONE.ttl("90d"));
    Datastore trips = client.datastore("trips");
    Datastore bills = client.datastore("bills");

    try (Trigger billing = Billing.start(client)) {
      ConsumerGroup watcher = bills.group("test");
      watcher.create(From.START, GroupOptions.NONE);
      trips.put("t1", "BASE", Json.parse("{\"status\":\"finished\",\"fare\":7.5}"));
      Change bill = watcher.poll(1, Duration.ofSeconds(20)).orElseThrow().changes().get(0);
      assertEquals(7.5, bill.body().tree().path("amount").asDouble());
    }

    cellar.advance(Duration.ofDays(90));
    assertTrue(trips.get("t1", "BASE").isEmpty());
    assertTrue(bills.get("t1", "BASE").isPresent());
  }
}

package example;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.From;
import dev.cellar.client.Json;
import dev.cellar.client.Once;
import dev.cellar.client.Trigger;
import java.time.Instant;
import java.util.Map;

/** Writes one bill for each version of a trip. Run as many copies as you like. */
public final class Billing {
  private Billing() {}

  public static void main(String[] args) {
    CellarClient client =
        CellarClient.connect(System.getenv().getOrDefault("CELLAR_URL", "http://127.0.0.1:7070"));
    client.createDatastore("bills");
    Trigger trigger =
        client.datastore("trips").trigger("billing", "BASE", From.START, Billing::bill);
    Runtime.getRuntime().addShutdownHook(new Thread(trigger::close));
  }

  private static void bill(Change trip, Once once) {
    if (trip.deleted()) {
      return;
    }
    // A trip without a fare throws, is retried, and ends as a dead letter.
    Json bill =
        Json.from(
            Map.of(
                "amount", trip.body().tree().required("fare"),
                "billedAt", Instant.now().toString()));
    if (once.transact(tx -> tx.put("bills", trip.row(), "BASE", bill))) {
      System.out.println("billed " + trip.row());
    }
  }
}

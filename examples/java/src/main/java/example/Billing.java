package example;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Once;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import dev.cellar.client.Where;
import java.time.Instant;
import java.util.Map;

/** Bills a trip when it becomes finished. Run as many copies as you like. */
public final class Billing {
  private Billing() {}

  public static void main(String[] args) {
    CellarClient client =
        CellarClient.connect(System.getenv().getOrDefault("CELLAR_URL", "http://127.0.0.1:7070"));
    Runtime.getRuntime().addShutdownHook(new Thread(start(client)::close));
  }

  static Trigger start(CellarClient client) {
    client.createDatastore("bills");
    GroupOptions finished = GroupOptions.NONE.where(Where.eq("status", "finished")).previous(true);
    TriggerOptions options = TriggerOptions.DEFAULT.group(finished);
    return client.datastore("trips").trigger("billing", "BASE", From.START, options, Billing::bill);
  }

  private static void bill(Change trip, Once once) {
    if (trip.deleted() || wasFinished(trip)) {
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

  /** A later change of a finished trip, such as a rating, passes the group's filter too. */
  private static boolean wasFinished(Change trip) {
    if (trip.previousUnavailable()) {
      throw new IllegalStateException("cannot tell whether the trip has been billed");
    }
    return trip.previous() != null
        && trip.previous().tree().path("status").asText().equals("finished");
  }
}

package dev.cellar.drill;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Json;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Http;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * Puts, patches and batches by plain HTTP. Each is sent once, with no request id, and waits for the
 * node's own answer, so no client's retry can cover for a node that denies a write which it stored.
 */
final class PlainWriters extends DatastoreExercise {
  static final String NAME = "plain";
  private static final int ROWS = 12;
  private static final Set<String> NOTHING_WRITTEN = Set.of("unavailable", "overloaded");

  PlainWriters() {
    super(NAME, FEW_PARTITIONS);
  }

  /** What an answer, or a result in a batch, says of its write. Nothing, if no fault excuses it. */
  static Optional<Ending> ending(int status, String code) {
    if (status / 100 == 2) {
      return Optional.of(Ending.OK);
    }
    if (NOTHING_WRITTEN.contains(code)) {
      return Optional.of(Ending.FAILED);
    }
    return code.equals("outcome-unknown") ? Optional.of(Ending.UNKNOWN) : Optional.empty();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(10, 160, this::write);
  }

  @Override
  List<Violation> check() {
    return checkCells(finalHistory());
  }

  /** All bodies have the same one field, so a patch stores just what a put would. */
  private void write(RandomGenerator random) {
    Http node = new Http(doors().anyAddress(random));
    String row = "p" + random.nextInt(ROWS);
    String path = Http.cell(NAME, row, COLUMN);
    String body = "{\"serial\":" + nextSerial() + "}";
    String batch =
        """
        {"atomic":%s,"operations":[{"op":"put","row":"%s","column":"%s","body":%s}]}\
        """
            .formatted(random.nextBoolean(), row, COLUMN, body);
    Journal.Intent intent = Journal.Intent.put(Version.cell(row, COLUMN), Json.parse(body));
    long start = System.nanoTime();
    Http.Reply reply;
    try {
      reply =
          switch (random.nextInt(3)) {
            case 0 -> node.put(path, body);
            case 1 -> node.patch(path, body);
            default -> node.post("/v1/datastores/" + NAME + "/batch", batch);
          };
    } catch (UncheckedIOException _) {
      journal().wrote(start, intent, Ending.UNKNOWN, 0);
      return;
    }
    JsonNode answer = reply.json().has("results") ? reply.json().at("/results/0") : reply.json();
    int status = answer.path("status").asInt(reply.status());
    Optional<Ending> ending = ending(status, answer.path("code").asText());
    Ending otherwise = status == 500 ? Ending.UNKNOWN : Ending.FAILED;
    journal().wrote(start, intent, ending.orElse(otherwise), answer.path("version").asLong());
    if (ending.isEmpty()) {
      journal().report(List.of(Violation.of(Check.ERRORS, "%s got %s", intent, reply)));
    } else if (ending.get() != Ending.OK) {
      journal().note(body + " got " + reply + " from " + node.address());
    }
  }
}

package dev.cellar.client;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A leased batch: consecutive changes of one partition.
 *
 * @param visibility how long the lease lasts unless it is extended
 */
public record Delivery(String receipt, List<Change> changes, Duration visibility) {
  static Optional<Delivery> read(ReplyParser wire) throws IOException {
    List<Change> changes = null;
    String receipt = null;
    long millis = 0;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      switch (field) {
        case "changes" -> changes = wire.list(Change::read);
        case "receipt" -> receipt = wire.textOrNull();
        case "visibilityMillis" -> millis = wire.number();
        default -> wire.skip();
      }
    }
    if (changes == null) {
      throw new IOException("it has no changes");
    }
    return receipt == null
        ? Optional.empty()
        : Optional.of(new Delivery(receipt, changes, Duration.ofMillis(millis)));
  }
}

package dev.cellar.node;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Durations;
import dev.cellar.util.Times;
import java.util.List;

/** Reads and moves a temporary node's clock. No other node has these routes. */
record ClockRoutes(MovableClock clock, StorageServices storage) {
  record Reading(String time, long aheadMillis) {}

  List<Route> routes() {
    return List.of(
        Route.of("GET /v1/clock", Route.Access.READ, _ -> reading()),
        Route.of("POST /v1/clock/advance", Route.Access.ADMIN, this::advance).taking("by"));
  }

  private Response advance(Request request) {
    String by =
        request
            .query("by")
            .orElseThrow(() -> ProblemException.badRequest("say how far, as in ?by=2h"));
    clock.advance(Durations.parseMicros("by", by));
    try {
      storage.catchUpWith(clock.micros());
    } catch (ProblemException e) {
      // Any other code would invite a retry, which would move the clock again.
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the clock has moved, but the node has not caught up with it: " + e.getMessage());
    }
    return reading();
  }

  private Response reading() {
    return Response.json(
        JsonWriter.of(new Reading(Times.format(clock.micros()), clock.aheadMicros() / 1000)));
  }
}

package dev.cellar.http;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Durations;
import dev.cellar.feed.Cursor;
import dev.cellar.feed.Feed;
import dev.cellar.feed.Start;
import dev.cellar.routing.Router;
import java.util.List;
import java.util.Optional;

/** A datastore's change feed. */
public record FeedRoutes(Router router, Feed feed) {
  private static final int MAX_CURSOR_BYTES = 16 << 20;

  public List<Route> routes() {
    return List.of(
        Route.of(
                "GET /v1/datastores/{datastore}/changes",
                Route.Access.READ,
                request -> changes(request, request.query("cursor")))
            .taking("cursor", "from", "wait", "limit"),
        // A cursor grows with the partitions, and at a few thousand no longer fits in a URL.
        Route.of(
                "POST /v1/datastores/{datastore}/changes",
                Route.Access.READ,
                request -> changes(request, request.fields("cursor").text("cursor")))
            .taking("from", "wait", "limit")
            .withBodyUpTo(MAX_CURSOR_BYTES));
  }

  private Response changes(Request request, Optional<String> given) {
    Optional<Start> from = request.query("from").map(Start::parse);
    Optional<Cursor> cursor = given.map(FeedRoutes::cursor);
    if (from.isPresent() == cursor.isPresent()) {
      throw CellarException.badRequest(
          "give either cursor, from an earlier answer, or from: start, now or a time");
    }
    int limit = request.limit();
    long wait =
        ChangeJson.waitMillis(request.query("wait").map(it -> Durations.parseMicros("wait", it)));
    return router.withDatastore(
        request.name("datastore"),
        known -> {
          Datastore datastore =
              cursor.filter(it -> it.datastore() != known.id()).isPresent()
                  ? router.freshDatastore(known.name())
                  : known;
          Cursor start = cursor.orElseGet(() -> Cursor.at(datastore.id(), from.orElseThrow()));
          return answer(datastore, feed.read(datastore, start, limit, wait));
        });
  }

  private static Cursor cursor(String text) {
    Cursor cursor = Cursors.decode("cursor", text, Cursor.class);
    if (!cursor.wellFormed()) {
      throw CellarException.badRequest("cursor must be one that the change feed gave");
    }
    return cursor;
  }

  private static Response answer(Datastore datastore, Feed.Page page) {
    return Response.json(out -> {
      out.json().writeStartObject();
      out.json().writeArrayFieldStart("changes");
      for (Cell cell : page.changes()) {
        ChangeJson.begin(out, datastore.name(), cell);
        out.json().writeEndObject();
      }
      out.json().writeEndArray();
      out.json().writeStringField("cursor", Cursors.encode(page.cursor()));
      out.json().writeBooleanField("caughtUp", page.caughtUp());
      out.json().writeEndObject();
    });
  }
}

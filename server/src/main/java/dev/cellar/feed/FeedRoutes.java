package dev.cellar.feed;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellVersion;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Durations;
import java.util.List;
import java.util.Optional;

/** A datastore's change feed. */
public record FeedRoutes(ShardRouter router, FeedService feed) {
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
    Optional<FeedStart> from = request.query("from").map(FeedStart::parse);
    Optional<FeedCursor> cursor = given.map(FeedRoutes::cursor);
    if (from.isPresent() == cursor.isPresent()) {
      throw ProblemException.badRequest(
          "give either cursor, from an earlier answer, or from: start, now or a time");
    }
    int limit = request.limit();
    long wait =
        ChangeJson.waitMillis(request.query("wait").map(it -> Durations.parseMicros("wait", it)));
    return router.withDatastore(
        request.name("datastore"),
        known -> {
          DatastoreDescriptor datastore =
              cursor.filter(it -> it.datastore() != known.id()).isPresent()
                  ? router.freshDatastore(known.name())
                  : known;
          FeedCursor start =
              cursor.orElseGet(() -> FeedCursor.at(datastore.id(), from.orElseThrow()));
          return answer(datastore, feed.read(datastore, start, limit, wait));
        });
  }

  private static FeedCursor cursor(String text) {
    FeedCursor cursor = PageCursors.decode("cursor", text, FeedCursor.class);
    if (!cursor.wellFormed()) {
      throw ProblemException.badRequest("cursor must be one that the change feed gave");
    }
    return cursor;
  }

  private static Response answer(DatastoreDescriptor datastore, FeedService.Page page) {
    return Response.json(out -> {
      out.json().writeStartObject();
      out.json().writeArrayFieldStart("changes");
      for (CellVersion cell : page.changes()) {
        ChangeJson.begin(out, datastore.name(), cell);
        out.json().writeEndObject();
      }
      out.json().writeEndArray();
      out.json().writeStringField("cursor", PageCursors.encode(page.cursor()));
      out.json().writeBooleanField("caughtUp", page.caughtUp());
      out.json().writeEndObject();
    });
  }
}

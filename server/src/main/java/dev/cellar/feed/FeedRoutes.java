package dev.cellar.feed;

import static dev.cellar.json.JsonBuffer.syntax;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellJson;
import dev.cellar.cells.PackedPage;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonBuffer;
import dev.cellar.model.CellVersion;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A datastore's change feed. */
public record FeedRoutes(ShardRouter router, FeedService feed) {
  private static final String PATH = "/v1/datastores/{datastore}/changes";
  private static final int MAX_CURSOR_BYTES = 16 << 20;
  private static final byte[] ID = syntax("{'id':");
  private static final int ID_BYTES = 64;

  private static final long MAX_WAIT_MICROS = 60_000_000;

  public List<Route> routes() {
    return List.of(
        Route.of("GET " + PATH, Route.Access.READ, it -> changes(it, it.query("cursor")))
            .taking("cursor", "from", "wait", "limit", "previous"),
        // A cursor grows with the partitions, and at a few thousand no longer fits in a URL.
        Route.of(
                "POST " + PATH,
                Route.Access.READ,
                it -> changes(it, it.fields("cursor").text("cursor")))
            .taking("from", "wait", "limit", "previous")
            .withBodyUpTo(MAX_CURSOR_BYTES));
  }

  private Response changes(Request request, Optional<String> given) {
    Optional<FeedStart> from = request.query("from").map(FeedStart::parse);
    Optional<FeedCursor> cursor = given.map(FeedRoutes::cursor);
    if (from.isPresent() == cursor.isPresent()) {
      throw ProblemException.badRequest(
          "give either cursor, from an earlier answer, or from: start, now or a time");
    }
    int limit = request.scanLimit();
    boolean previous = request.flag("previous");
    long wait = waitMillis(request.query("wait").map(it -> JsonFields.micros("wait", it)));
    request.caller().mayWait(wait);
    return router.withDatastore(
        request.name("datastore"),
        known -> {
          DatastoreDescriptor datastore =
              cursor.filter(it -> it.datastore() != known.id()).isPresent()
                  ? router.freshDatastore(known.name())
                  : known;
          FeedCursor start =
              cursor.orElseGet(() -> FeedCursor.at(datastore.id(), from.orElseThrow()));
          FeedService.Page page = feed.read(datastore, start, limit, wait, previous);
          ChangeIds ids = new ChangeIds(datastore.name());
          return PackedPage.isWanted(request) ? packed(page, ids) : json(page, ids);
        });
  }

  private static FeedCursor cursor(String text) {
    FeedCursor cursor = PageCursors.decode("cursor", text, FeedCursor.class);
    if (!cursor.wellFormed()) {
      throw ProblemException.badRequest("cursor must be one that the change feed gave");
    }
    return cursor;
  }

  private static Response packed(FeedService.Page page, ChangeIds ids) {
    List<PackedPage.Change> changes = new ArrayList<>(page.changes().size());
    for (FeedChange change : page.changes()) {
      Bytes id = ids.of(change.cell().key().row(), change.position());
      boolean inserts = change.op() == FeedChange.Op.INSERT;
      changes.add(new PackedPage.Change(change.cell(), inserts, id, change.previous()));
    }
    return PackedPage.ofChanges(changes, PageCursors.encode(page.cursor()), !page.caughtUp());
  }

  private static Response json(FeedService.Page page, ChangeIds ids) {
    List<FeedChange> changes = page.changes();
    JsonBuffer out = new JsonBuffer((changes.size() + 1) * (CellJson.HEADING_BYTES + ID_BYTES));
    // With the cursor first, a client can ask ahead.
    out.append(syntax("{'cursor':")).string(PageCursors.encode(page.cursor()));
    out.append(syntax(",'caughtUp':" + page.caughtUp() + ",'changes':["));
    for (int i = 0; i < changes.size(); i++) {
      CellVersion cell = changes.get(i).cell();
      (i == 0 ? out : out.append(',')).append(ID).string(ids.of(cell.key().row(), cell.position()));
      ChangeJson.afterId(out, changes.get(i)).append('}');
    }
    return Response.json(out.append(']').append('}').toBytes());
  }

  /** How long a poll may be held, in milliseconds. */
  public static long waitMillis(Optional<Long> micros) {
    if (micros.orElse(0L) > MAX_WAIT_MICROS) {
      throw ProblemException.badRequest("wait can be 60s at most");
    }
    return micros.orElse(0L) / 1000;
  }
}

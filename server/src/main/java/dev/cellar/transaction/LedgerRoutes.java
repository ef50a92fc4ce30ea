package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.Limits;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.util.Times;
import java.util.List;
import java.util.Optional;

/**
 * Lists the transactions that wrote on several shards. After a recovery that has lost a shard's
 * last writes, these are the ones that may be left in part.
 */
public record LedgerRoutes(ShardRouter router) {
  /** Where a page begins. */
  record Next(CellKey from) {}

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/transactions", Route.Access.ADMIN, this::list)
            .taking("since", "shard", "limit", "after"));
  }

  private Response list(Request request) {
    long since = request.query("since").map(it -> Times.parse("since", it)).orElse(0L);
    Optional<String> shard = request.query("shard");
    KeyRange rest =
        request
            .query("after")
            .map(it -> KeyRange.ALL.startingAt(PageCursors.decode("after", it, Next.class).from))
            .orElse(KeyRange.ALL);
    int limit = request.limit();
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    ArrayNode listed = json.putArray("transactions");
    DatastoreDescriptor ledger =
        router.directory().refresh(ShardRouter.deadline()).datastores().get(DatastoreNames.LEDGER);
    if (ledger == null || !ledger.usable()) {
      return Response.json(json.putNull("next"));
    }
    Scan.Page page = new ShardReads(router).scan(ledger, rest, Limits.MAX_SCAN_PAGE_SIZE);
    ScanPlace beyond = page.next();
    CellKey next = beyond == null ? null : beyond.rest().from();
    for (CellVersion cell : page.cells()) {
      if (listed.size() == limit) {
        next = cell.key();
        break;
      }
      LedgerEntry entry = LedgerEntry.of(requireNonNull(cell.body()));
      LedgerEntry.Spread spread = entry.spread();
      if (spread != null
          && spread.shards().size() > 1
          && entry.time() >= since
          && shard.map(spread.shards()::contains).orElse(true)) {
        ObjectNode item = listed.addObject().put("time", Times.format(entry.time()));
        spread.shards().forEach(item.putArray("shards")::add);
        spread.datastores().forEach(item.putArray("datastores")::add);
      }
    }
    return Response.json(
        json.put("next", next == null ? null : PageCursors.encode(new Next(next))));
  }
}

package dev.cellar.query;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads ranges of a leaderless datastore. The cells are chosen here, after the replicas' answers
 * are merged, since one replica's matching version may have been replaced on another.
 */
final class RingSweep implements CellSource {
  private final CellService cells;
  private final DatastoreDescriptor datastore;
  private final QueryPlan plan;
  private final ReadConsistency consistency;
  private final Snapshot snapshot;
  private final List<ScanPlace> open;
  private long bytes;

  RingSweep(
      CellService cells,
      DatastoreDescriptor datastore,
      QueryPlan plan,
      ReadConsistency consistency,
      Place from) {
    this.cells = cells;
    this.datastore = datastore;
    this.plan = plan;
    this.consistency = consistency;
    snapshot = from.snapshot();
    open = new ArrayList<>(from.open());
    bytes = from.bytes();
  }

  @Override
  public void advance(Reducer reducer) {
    ScanPlace place = open.removeFirst();
    WalkRequest walk =
        new WalkRequest(datastore.id(), place, plan.order(), snapshot, consistency, true);
    Scan.Page page = cells.scan(datastore, walk, Scan.ENOUGH_CELLS);
    Selection.Sink sink = plan.query().selection().sink(reducer);
    ScanPlace next = page.next();
    for (CellVersion cell : page.cells()) {
      if (!sink.offer(cell, UnaryOperator.identity())) {
        next = ScanPlace.at(place.rest().startingAt(cell.key()));
        break;
      }
    }
    bytes += sink.bytes();
    if (next != null) {
      open.addFirst(next);
    }
  }

  @Override
  public @Nullable Place rest() {
    return open.isEmpty() ? null : new Place(snapshot, List.copyOf(open), null, bytes);
  }

  @Override
  public Place again() {
    return plan.start(snapshot);
  }

  @Override
  public Snapshot snapshot() {
    return snapshot;
  }
}

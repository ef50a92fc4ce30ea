package dev.cellar.simulation;

import dev.cellar.api.ErrorCode;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gets, puts and compare-and-sets on a few cells, through the gateways' real routers. */
final class Workload {
  /** Makes a partition so large that its move copies from followers, and is throttled. */
  private static final String PADDING = " ".repeat(300_000);

  /** A version that some client has seen. */
  private record Seen(long version, long position) {}

  final List<CellKey> cells;
  final List<ClientCall> calls = new ArrayList<>();

  private final Scheduler scheduler;
  private final SimulatedCluster cluster;
  private final Map<CellKey, Seen> seen = new HashMap<>();
  private int begun;

  Workload(Scheduler scheduler, SimulatedCluster cluster, List<String> rows) {
    this.scheduler = scheduler;
    this.cluster = cluster;
    cells =
        rows.stream().map(Bytes::utf8).map(row -> new CellKey(row, row, Bytes.utf8("c"))).toList();
  }

  static String valueOf(Bytes body) {
    return body.text().stripTrailing();
  }

  boolean over() {
    return calls.size() == begun;
  }

  /** Begins one call, whatever earlier ones are waiting for. */
  void call() {
    Machine gateway = scheduler.pick(cluster.gateways);
    CellKey cell = scheduler.pick(cells);
    Kind kind = scheduler.pick(List.of(Kind.GET, Kind.GET, Kind.PUT, Kind.COMPARE_AND_SET));
    String value = Integer.toString(++begun);
    gateway.process.start("client", () -> call(gateway, cell, kind, value));
  }

  private void call(Machine gateway, CellKey cell, Kind kind, String value) {
    Seen expected = seen.getOrDefault(cell, new Seen(0, 0));
    boolean stale = kind == Kind.GET && scheduler.chance(0.1);
    // A stale read may show any earlier state, as one that began long ago might.
    long start = stale ? 0 : scheduler.now();
    Outcome outcome = send(gateway, operation(cell, kind, value, expected), stale);
    String result = kind == Kind.GET ? null : value;
    Seen version = new Seen(0, 0);
    Ending ending = Ending.OK;
    switch (outcome) {
      case Outcome.Written written -> version = new Seen(written.version(), written.position());
      case Outcome.Found(var found) -> {
        version = new Seen(found.version(), found.position());
        result = valueOf(found.body());
      }
      case Outcome.Failed(var problem) when problem.doubtful() -> ending = Ending.UNKNOWN;
      case Outcome.Failed(var problem) -> ending = ending(problem.code());
      case Outcome.Aborted _, Outcome.Checked _ -> throw new AssertionError(outcome);
    }
    seen.put(cell, version);
    ClientCall call =
        new ClientCall(
            cell.row().text(),
            kind,
            result,
            expected.version,
            start,
            scheduler.now(),
            ending,
            version.version);
    calls.add(call);
    scheduler.note((call.writes() ? "write " : "read ") + ending, call);
  }

  private CellOp operation(CellKey cell, Kind kind, String value, Seen expected) {
    if (kind == Kind.GET) {
      return CellOp.get(cell);
    }
    Condition condition =
        kind == Kind.PUT
            ? Condition.NONE
            : expected.version == 0
                ? Condition.ABSENT
                : new Condition(Condition.Kind.AT, List.of(expected.position));
    CellOp put =
        CellOp.put(cell, Bytes.utf8(scheduler.chance(0.001) ? value + PADDING : value), condition);
    // Like the Java client, some callers bring an id of their own.
    return scheduler.chance(0.5) ? put.madeRepeatable(scheduler.random) : put;
  }

  private static Outcome send(Machine gateway, CellOp operation, boolean stale) {
    ShardRouter router = gateway.router();
    return new Dispatch(router)
        .run(
            router.datastore(SimulatedCluster.DATASTORE),
            List.of(operation),
            false,
            stale ? ReadConsistency.STALE : ReadConsistency.STRONG)
        .getFirst();
  }

  private static Ending ending(ErrorCode code) {
    return switch (code) {
      case CELL_NOT_FOUND -> Ending.OK;
      case PRECONDITION_FAILED -> Ending.REFUSED;
      case UNAVAILABLE -> Ending.FAILED;
      default -> throw new AssertionError("no fault explains the error " + code);
    };
  }
}

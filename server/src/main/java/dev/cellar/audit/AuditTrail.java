package dev.cellar.audit;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.http.Caller;
import dev.cellar.http.JsonFields;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs an action only once its event is on disk, and then records and logs how it ended. */
public final class AuditTrail {
  private static final Logger LOG = LoggerFactory.getLogger(AuditTrail.class);

  /** How long a silent keeper is waited for, before others are asked or fewer copies will do. */
  private static final long PATIENCE_MILLIS = 500;

  private static final int MAX_STAND_INS = 8;

  private final String self;
  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final AtomicLong lastTime = new AtomicLong();
  private final CommandQuota quota = new CommandQuota();

  public AuditTrail(String self, Rpc rpc, ClusterDirectory directory, NodeClock clock) {
    this.self = self;
    this.rpc = rpc;
    this.directory = directory;
    this.clock = clock;
  }

  public <R> R record(Caller caller, AuditedAction action, Supplier<R> work) {
    return record(caller, List.of(action), work);
  }

  /** The same for work that does several things at once. */
  public <R> R record(Caller caller, List<AuditedAction> actions, Supplier<R> work) {
    return run(caller, actions, false, work);
  }

  /** For a command that ends an emergency. If no node can store its event, the log will do. */
  public <R> R recordUrgent(Caller caller, AuditedAction action, Supplier<R> work) {
    return run(caller, List.of(action), true, work);
  }

  private <R> R run(Caller caller, List<AuditedAction> actions, boolean urgent, Supplier<R> work) {
    Blocking.expect();
    quota.take(caller.identity(), Environment.current().nanoTime());
    List<AuditEvent> events = actions.stream().map(it -> begun(caller, it)).toList();
    Set<Node> holders = store(events, urgent);
    WriteDoubt doubt = new WriteDoubt();
    AuditEvent.Result result = AuditEvent.Result.UNKNOWN;
    try {
      R answer = doubt.track(work);
      result = AuditEvent.Result.DONE;
      return answer;
    } catch (ProblemException e) {
      result = e.problem().doubtful() ? AuditEvent.Result.UNKNOWN : AuditEvent.Result.FAILED;
      throw e;
    } finally {
      if (doubt.possible()) {
        WriteDoubt.note();
      }
      end(events, result, holders);
    }
  }

  /** The time of a new event. The other nodes' clocks stand in for one that is wrong. */
  long now() {
    return clock.trusted() ? clock.micros() : clock.agreedMicros();
  }

  private AuditEvent begun(Caller caller, AuditedAction action) {
    long time = lastTime.accumulateAndGet(now(), (last, now) -> Math.max(last + 1, now));

    return new AuditEvent(
        new AuditEvent.Place(time, ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE)),
        action.kind(),
        action.target(),
        action.detail(),
        caller.actor(),
        caller.address(),
        self,
        hash(action.key()),
        hash(action.prefix()),
        AuditEvent.Result.UNKNOWN);
  }

  private long hash(@Nullable Bytes key) {
    return key == null ? 0 : AuditEvent.hash(directory.catalog().cluster(), key);
  }

  /**
   * Stores them on a majority of the keepers. Failing that, other nodes stand in, and in the end
   * one copy will do: an outage is when operators most need their commands. Returns who has them.
   */
  private Set<Node> store(List<AuditEvent> events, boolean urgent) {
    Catalog catalog = directory.catalog();
    List<Node> keepers = EventKeeper.keepers(catalog);
    int majority = keepers.size() / 2 + 1;
    var calls = new KeeperCalls<>(rpc, new EventKeeper.Keep(events));
    calls.send(keepers);
    if (!calls.await(majority, Deadline.inMillis(PATIENCE_MILLIS))) {
      calls.send(standIns(catalog, keepers));
      if (!calls.await(majority, Deadline.inMillis(PATIENCE_MILLIS)) && !calls.await(1)) {
        if (!urgent) {
          throw ProblemException.unavailable(
              "nothing was done, because no node could record the event: " + calls.lastFailure());
        }
        LOG.warn("only this log has the next event: {}", calls.lastFailure());
        events.forEach(AuditTrail::log);
      }
    }
    return calls.answers().keySet();
  }

  /** This node comes first, since it is surely up. */
  private List<Node> standIns(Catalog catalog, List<Node> keepers) {
    List<Node> others =
        new ArrayList<>(
            catalog.nodesWhere(it -> !keepers.contains(it) && !catalog.retired(it.id())));
    Collections.shuffle(others, ThreadLocalRandom.current());
    return others.stream()
        .sorted(Comparator.comparing(it -> !it.id().equals(self)))
        .limit(MAX_STAND_INS)
        .toList();
  }

  /**
   * The action's answer does not depend on this. An outcome that is not stored shows as unknown.
   */
  private void end(List<AuditEvent> begun, AuditEvent.Result result, Set<Node> holders) {
    List<AuditEvent> events = begun.stream().map(it -> it.ended(result)).toList();
    events.forEach(AuditTrail::log);
    var calls = new KeeperCalls<>(rpc, new EventKeeper.Keep(events));
    calls.send(holders);
    var _ = calls.await(holders.size(), Deadline.inMillis(2 * PATIENCE_MILLIS));
  }

  private static void log(AuditEvent event) {
    LOG.info("{}", JsonFields.MAPPER.<JsonNode>valueToTree(event.shown()));
  }
}

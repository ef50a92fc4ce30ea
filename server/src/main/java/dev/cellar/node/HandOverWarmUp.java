package dev.cellar.node;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.Outcomes;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.raft.ElectionWarmUp;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.CellDecision;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Loop;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does early what is slow only the first time, and what a node would first do during a change of
 * leader, while writes wait.
 */
final class HandOverWarmUp implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HandOverWarmUp.class);
  private static final long RETRY_MILLIS = 1000;
  private static final Bytes ANY = Bytes.utf8("0");
  private static final Problem NOT_LEADER = new Problem(ErrorCode.NOT_LEADER, "");
  private static final List<Outcome> WRITTEN = List.of(new Outcome.Written(1, 1, false));

  private final Supplier<@Nullable ShardReplica> replicas;
  private final Loop loop = new Loop("warming up", this::step);
  private boolean begun;

  /** {@code replicas} gives the node's replica, while it has one. */
  HandOverWarmUp(Supplier<@Nullable ShardReplica> replicas) {
    this.replicas = replicas;
  }

  void start() {
    loop.start();
  }

  @Override
  public void close() {
    loop.stop();
  }

  /** Only a datastore with rows takes a write through all its steps, so it waits for one. */
  private long step() {
    if (!begun) {
      begun = true;
      ElectionWarmUp.run();
      loadCodecs();
      retryAWrite();
    }
    ShardReplica replica = replicas.get();
    CellOps put = replica == null ? null : putInto(replica.store().storedState());
    if (replica == null || put == null) {
      return RETRY_MILLIS;
    }
    loop.stop();
    try {
      replica.dryRun(new CellDecision(put, Map.of(), 0));
    } catch (ProblemException e) {
      LOG.debug("the dry run ended early: {}", e.getMessage());
    }
    return 0;
  }

  private static @Nullable CellOps putInto(ShardState state) {
    for (DatastoreState datastore : state.datastores().values()) {
      long id = datastore.definition().id();
      for (PartitionState part : state.owned(id)) {
        if (!datastore.isIndex() && part.extent().lastPosition() > 0) {
          return put(id, part.range().from());
        }
      }
    }
    return null;
  }

  private static CellOps put(long datastore, Bytes token) {
    RequestId id = new RequestId("0", RequestId.Lifetime.RETRY);
    CellOp put =
        new CellOp(CellOp.Kind.PUT, new CellKey(token, ANY, ANY), ANY, Condition.NONE, 0, 0, id);
    return new CellOps(datastore, List.of(put), false, ReadConsistency.STRONG, 0, 0);
  }

  private static void loadCodecs() {
    // Jackson takes a tenth of a second to build the codecs of a forwarded write.
    roundTrip(put(0, ANY), CellOps.class);
    roundTrip(WRITTEN, WireCodec.typeArgument(CellOps.class, Message.class));
    roundTrip(NOT_LEADER, Problem.class);
  }

  private static void retryAWrite() {
    Outcomes outcomes = new Outcomes(put(0, ANY).ops());
    var _ = outcomes.fail(outcomes.all(), NOT_LEADER);
    outcomes.attempt(outcomes.all(), _ -> WRITTEN);
  }

  private static void roundTrip(Object value, Type type) {
    var _ = WireCodec.decode(WireCodec.encode(value, type), type);
  }
}

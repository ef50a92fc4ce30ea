package dev.cellar.leaderless;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Calls other nodes, and knows from those calls and from gossip which seem to be alive. */
public final class PeerCalls {
  public static final long CALL_MILLIS = 5000;

  /** A node's heartbeat count, and until when it counts as alive without further news. */
  private record Liveness(long beat, Deadline alive) {}

  private final String self;
  private final Rpc rpc;
  private final ClusterDirectory directory;
  private final Map<String, Liveness> liveness = new ConcurrentHashMap<>();

  PeerCalls(String self, Rpc rpc, ClusterDirectory directory) {
    this.self = self;
    this.rpc = rpc;
    this.directory = directory;
  }

  public String self() {
    return self;
  }

  public ClusterDirectory directory() {
    return directory;
  }

  public String address() {
    return rpc.address();
  }

  /** Where a member is now. */
  public String addressOf(RingMember member) {
    return directory.addressOf(member.id(), member.address());
  }

  public boolean isSelf(RingMember member) {
    return member.id().equals(self);
  }

  public ReplicaMessages.Header header(RingLayout layout) {
    return new ReplicaMessages.Header(
        rpc.address(), directory.catalog().epoch(), layout.id(), layout.version());
  }

  public <R> R call(RingMember to, Message<R> message) {
    return call(to, message, CALL_MILLIS);
  }

  /** When the node turns out to have a newer catalog, this one has it too before the call fails. */
  public <R> R call(RingMember to, Message<R> message, long millis) {
    try {
      R reply = rpc.call(addressOf(to), to.id(), message, Deadline.inMillis(millis));
      heardFrom(to.id());
      return reply;
    } catch (ProblemException e) {
      switch (e.code()) {
        case WRONG_SHARD, DATASTORE_NOT_FOUND -> learnCatalog(addressOf(to));
        case NOT_LEADER, OUTCOME_UNKNOWN ->
            liveness.put(to.id(), new Liveness(livenessOf(to.id()).beat, Deadline.inMillis(0)));
        default -> {}
      }
      throw e;
    }
  }

  /**
   * Handles the messages that are meant for this node, and not for an earlier one at its address.
   */
  public <R, M extends Message<R>> void serve(Class<M> type, Function<M, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          if (!scope.equals(self)) {
            throw new ProblemException(ErrorCode.NOT_LEADER, scope + " has been replaced");
          }
          return handler.apply(message);
        });
  }

  public void learnCatalog(String address) {
    directory.accept(
        rpc.call(address, "", new ClusterDirectory.FetchCatalog(), Deadline.inMillis(CALL_MILLIS)));
  }

  public boolean suspected(RingMember member) {
    return !isSelf(member) && livenessOf(member.id()).alive.passed();
  }

  /** This node first, and then those that seem alive. */
  public List<RingMember> byPreference(List<RingMember> members) {
    Map<RingMember, Integer> ranks =
        members.stream()
            .collect(Collectors.toMap(it -> it, it -> isSelf(it) ? 0 : suspected(it) ? 2 : 1));
    return members.stream().sorted(Comparator.comparing(ranks::get)).toList();
  }

  public void heardFrom(String node) {
    liveness.put(node, new Liveness(livenessOf(node).beat, suspectAt()));
  }

  /** Counts a beat of this node's, and forgets all nodes but these. */
  public void beat(Set<String> nodes) {
    liveness.put(self, new Liveness(livenessOf(self).beat + 1, suspectAt()));
    liveness.keySet().retainAll(nodes);
  }

  public Map<String, Long> beats() {
    return liveness.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, it -> it.getValue().beat));
  }

  /** A higher count is news of life. A node that restarted learns its own count back this way. */
  public void merge(Map<String, Long> beats) {
    beats.forEach((node, beat) ->
        liveness.merge(
            node,
            new Liveness(beat, suspectAt()),
            (old, news) -> news.beat > old.beat ? news : old));
  }

  private Liveness livenessOf(String node) {
    return liveness.computeIfAbsent(node, _ -> new Liveness(0, suspectAt()));
  }

  /** News takes about a round longer to spread with each doubling of the cluster. */
  private Deadline suspectAt() {
    int doublings = Integer.SIZE - Integer.numberOfLeadingZeros(directory.catalog().nodes().size());
    return Deadline.inMillis(Gossip.ROUND_MILLIS * (3 + doublings));
  }
}

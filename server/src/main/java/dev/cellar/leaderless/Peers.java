package dev.cellar.leaderless;

import dev.cellar.catalog.Directory;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.raft.Rpc;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Calls other nodes, and knows from those calls and from gossip which seem to be alive. */
final class Peers {
  static final long CALL_MILLIS = 5000;

  /** A node's heartbeat count, and until when it counts as alive without further news. */
  private record Pulse(long beat, Deadline alive) {}

  private final String self;
  private final Rpc rpc;
  private final Directory directory;
  private final Map<String, Pulse> pulses = new ConcurrentHashMap<>();

  Peers(String self, Rpc rpc, Directory directory) {
    this.self = self;
    this.rpc = rpc;
    this.directory = directory;
  }

  String self() {
    return self;
  }

  Directory directory() {
    return directory;
  }

  /** Where a member is now. */
  String addressOf(Member member) {
    return directory.addressOf(member.id(), member.address());
  }

  boolean isSelf(Member member) {
    return member.id().equals(self);
  }

  Calls.Header header(Layout layout) {
    return new Calls.Header(
        rpc.address(), directory.catalog().epoch(), layout.id(), layout.version());
  }

  <R> R call(Member to, Message<R> message) {
    return call(to, message, CALL_MILLIS);
  }

  /** When the node turns out to have a newer catalog, this one has it too before the call fails. */
  <R> R call(Member to, Message<R> message, long millis) {
    try {
      R reply = rpc.call(addressOf(to), to.id(), message, Deadline.inMillis(millis));
      heardFrom(to.id());
      return reply;
    } catch (CellarException e) {
      switch (e.code()) {
        case WRONG_SHARD, DATASTORE_NOT_FOUND -> learnCatalog(addressOf(to));
        case NOT_LEADER, OUTCOME_UNKNOWN ->
            pulses.put(to.id(), new Pulse(pulse(to.id()).beat, Deadline.inMillis(0)));
        default -> {}
      }
      throw e;
    }
  }

  /**
   * Handles the messages that are meant for this node, and not for an earlier one at its address.
   */
  <R, M extends Message<R>> void serve(Class<M> type, Function<M, R> handler) {
    rpc.serve(
        type,
        (scope, message) -> {
          if (!scope.equals(self)) {
            throw new CellarException(ErrorCode.NOT_LEADER, scope + " has been replaced");
          }
          return handler.apply(message);
        });
  }

  void learnCatalog(String address) {
    directory.accept(
        rpc.call(address, "", new Directory.FetchCatalog(), Deadline.inMillis(CALL_MILLIS)));
  }

  boolean suspected(Member member) {
    return !isSelf(member) && pulse(member.id()).alive.passed();
  }

  /** This node first, and then those that seem alive. */
  List<Member> byPreference(List<Member> members) {
    Map<Member, Integer> ranks =
        members.stream()
            .collect(Collectors.toMap(it -> it, it -> isSelf(it) ? 0 : suspected(it) ? 2 : 1));
    return members.stream().sorted(Comparator.comparing(ranks::get)).toList();
  }

  void heardFrom(String node) {
    pulses.put(node, new Pulse(pulse(node).beat, patience()));
  }

  /** Counts a beat of this node's, and forgets all nodes but these. */
  void beat(Set<String> nodes) {
    pulses.put(self, new Pulse(pulse(self).beat + 1, patience()));
    pulses.keySet().retainAll(nodes);
  }

  Map<String, Long> beats() {
    return pulses.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, it -> it.getValue().beat));
  }

  /** A higher count is news of life. A node that restarted learns its own count back this way. */
  void merge(Map<String, Long> beats) {
    beats.forEach((node, beat) ->
        pulses.merge(
            node, new Pulse(beat, patience()), (old, news) -> news.beat > old.beat ? news : old));
  }

  private Pulse pulse(String node) {
    return pulses.computeIfAbsent(node, _ -> new Pulse(0, patience()));
  }

  /** News takes about a round longer to spread with each doubling of the cluster. */
  private Deadline patience() {
    int doublings = Integer.SIZE - Integer.numberOfLeadingZeros(directory.catalog().nodes().size());
    return Deadline.inMillis(Gossip.ROUND_MILLIS * (3 + doublings));
  }
}

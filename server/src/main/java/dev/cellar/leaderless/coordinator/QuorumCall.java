package dev.cellar.leaderless.coordinator;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.rpc.Message;
import dev.cellar.util.Deadline;
import dev.cellar.util.Signal;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** One question to the replicas of some partitions, and their answers. One thread drives it. */
public final class QuorumCall<A> {
  /** After this long the replicas that were held back are asked as well. */
  private static final long HEDGE_MILLIS = 100;

  /** A node that seems dead gets this long to show otherwise. */
  static final long SUSPECT_MILLIS = 1000;

  private final PeerCalls peers;
  private final Function<RingMember, A> call;
  private final Signal signal = new Signal();
  private final Set<RingMember> asked = new HashSet<>();
  private final Map<RingMember, A> answers = new ConcurrentHashMap<>();
  private final Map<RingMember, RuntimeException> failures = new ConcurrentHashMap<>();

  public QuorumCall(PeerCalls peers, Function<RingMember, A> call) {
    this.peers = peers;
    this.call = call;
  }

  public static <A> QuorumCall<A> asking(
      PeerCalls peers, Function<RingMember, Message<A>> question) {
    return new QuorumCall<>(peers, member -> peers.call(member, question.apply(member)));
  }

  public static Set<RingMember> replicasOf(Collection<Home> homes) {
    return homes.stream().flatMap(home -> home.all().stream()).collect(Collectors.toSet());
  }

  /** Asks some, and then all, until the answers are enough or no more can be expected. */
  public Map<RingMember, A> gather(
      Collection<RingMember> first,
      Collection<RingMember> all,
      Predicate<Map<RingMember, A>> enough) {
    Deadline hedge = Deadline.inMillis(HEDGE_MILLIS);
    Deadline brief = Deadline.inMillis(SUSPECT_MILLIS);
    Deadline end = Deadline.inMillis(PeerCalls.CALL_MILLIS);
    ask(first);
    while (true) {
      int ended = ended();
      Map<RingMember, A> known = Map.copyOf(answers);
      if (enough.test(known)) {
        return known;
      }
      if (ended == asked.size() || !failures.isEmpty() || hedge.passed()) {
        ask(all);
      }
      if (ended == asked.size()
          || end.passed()
          || (brief.passed() && ended == ended() && onlySuspectsLeft())) {
        return Map.copyOf(answers);
      }
      signal.await(() -> ended() != ended, Deadline.inMillis(HEDGE_MILLIS));
    }
  }

  /** Asks all, and waits for those that seem alive. */
  public Map<RingMember, A> gatherAll(Collection<RingMember> all) {
    return gather(all, all, _ -> false);
  }

  /** Gives the live nodes that have yet to answer a little longer. */
  public Map<RingMember, A> linger(long millis) {
    signal.await(this::onlySuspectsLeft, Deadline.inMillis(millis));
    return Map.copyOf(answers);
  }

  boolean asked(RingMember member) {
    return asked.contains(member);
  }

  /** Says with counts why a quorum was not reached. {@code setting} is r or w. */
  Problem shortfall(Votes votes, String setting, int needed, String verb) {
    boolean currentMet = Votes.count(votes.home().current(), votes.onCurrent()) >= needed;
    List<RingMember> replicas = currentMet ? votes.home().next() : votes.home().current();
    Predicate<RingMember> counted = currentMet ? votes.onNext() : votes.onCurrent();
    List<RingMember> missing = replicas.stream().filter(counted.negate()).toList();
    boolean overloaded =
        missing.stream()
            .anyMatch(it ->
                failures.get(it) instanceof ProblemException e && e.code() == ErrorCode.OVERLOADED);
    return new Problem(
        overloaded ? ErrorCode.OVERLOADED : ErrorCode.UNAVAILABLE,
        "only %d of %d %s %s, and %s=%d needs %d (%s)"
            .formatted(
                replicas.size() - missing.size(),
                replicas.size(),
                currentMet ? "replicas on the next ring" : "replicas",
                verb,
                setting,
                needed,
                needed,
                missing.stream()
                    .map(it -> it.id() + ": " + reason(it))
                    .collect(Collectors.joining("; "))));
  }

  private String reason(RingMember member) {
    RuntimeException failure = failures.get(member);
    if (failure != null) {
      return String.valueOf(failure.getMessage());
    }
    return answers.containsKey(member) ? "it is catching up" : "no answer";
  }

  private void ask(Collection<RingMember> members) {
    for (RingMember member : members) {
      if (asked.add(member)) {
        Thread.startVirtualThread(() -> {
          try {
            answers.put(member, call.apply(member));
          } catch (RuntimeException e) {
            failures.put(member, e);
          }
          signal.raise();
        });
      }
    }
  }

  private int ended() {
    return answers.size() + failures.size();
  }

  private boolean onlySuspectsLeft() {
    return asked.stream()
        .allMatch(it -> answers.containsKey(it) || failures.containsKey(it) || peers.suspected(it));
  }
}

package dev.cellar.leaderless.coordinator;

import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingMember;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Which replicas of a partition count towards a quorum. One is needed on the current ring and on
 * the next, so that reads and writes meet even when only one of them knows of the change.
 */
record Votes(Home home, Predicate<RingMember> onCurrent, Predicate<RingMember> onNext) {
  /** On the current ring only a filled copy counts, since another may lack the latest version. */
  static Votes of(Home home, Map<RingMember, ? extends ReplicaMessages.Counted> answers) {
    return new Votes(home, ReadAnswers.whole(answers, home.partition()), answers::containsKey);
  }

  /** The same, less the replicas that fail a test. */
  Votes where(Predicate<RingMember> test) {
    return new Votes(home, onCurrent.and(test), onNext.and(test));
  }

  boolean reach(int needed) {
    return count(home.current(), onCurrent) >= needed && count(home.next(), onNext) >= needed;
  }

  static long count(List<RingMember> replicas, Predicate<RingMember> counted) {
    return replicas.stream().filter(counted).count();
  }
}

package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.cell.RequestId;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Outcome;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Coordinates writes, in two rounds. The first only reads: it shows that W replicas are there, so a
 * refusal has written nothing, and it finds the stamps to exceed and any earlier attempt.
 *
 * <p>An attempt can stall while its retry, and then a newer write, are acknowledged. So its stamp
 * must be fixed before it learns that no other attempt is stored. A stamp is the time before the
 * first round, and where it has to be higher than that, the first round is repeated. Starting again
 * on a new ring does not renew that time, or an attempt could pass its own retry.
 */
record Writes(Layouts layouts, Peers peers, RingClock clock, Hints hints) {
  /** How long the first round waits, beyond W answers, for replicas that seem alive. */
  private static final long LINGER_MILLIS = 250;

  /** What the first round found. */
  private record Probe(Layout layout, Poll<Calls.Heads> poll, Map<Member, Calls.Heads> answers) {
    <T> Stream<T> all(Function<Calls.Heads, List<T>> part) {
      return answers.values().stream().flatMap(answer -> part.apply(answer).stream());
    }

    Optional<Decision.Verdict> refusal(CellOp op, int w) {
      Home home = layout.homeOf(op.key());
      Predicate<Member> answered = answers::containsKey;
      return Poll.reached(home, w, answered, answered)
          ? Optional.empty()
          : Optional.of(
              new Decision.Verdict(
                  new Outcome.Failed(poll.shortfall(home, "w", w, "answered", answered, answered)),
                  null));
    }

    Decision.Verdict decide(Decision decision, CellOp op) {
      Home home = layout.homeOf(op.key());
      return decision.decide(
          op, home.current().stream().allMatch(Readings.whole(answers, home.partition())));
    }
  }

  /** An outcome for each put or delete, in order. */
  List<Outcome> write(long datastore, List<CellOp> ops, int w, long admitted) {
    long startNanos = System.nanoTime();
    Probe probe = layouts.onLatest(datastore, layout -> probe(layout, ops, w));
    Decision decision = decision(probe, startNanos);
    List<Decision.Verdict> verdicts = new ArrayList<>();
    List<Integer> raised = new ArrayList<>();
    for (CellOp op : ops) {
      Decision.Verdict verdict = probe.refusal(op, w).orElseGet(() -> probe.decide(decision, op));
      Entry entry = verdict.entry();
      if (entry != null && op.id() != null && decision.raised(entry)) {
        raised.add(verdicts.size());
      }
      verdicts.add(verdict);
    }
    if (!raised.isEmpty()) {
      List<CellOp> doubtful = raised.stream().map(ops::get).toList();
      Probe again = layouts.onLatest(datastore, layout -> probe(layout, doubtful, w));
      Decision second = decision(again, startNanos);
      for (int i : raised) {
        CellOp op = ops.get(i);
        Decision.Verdict kept = second.knows(op) ? again.decide(second, op) : verdicts.get(i);
        verdicts.set(i, again.refusal(op, w).orElse(kept));
      }
    }
    clock.checkAge(admitted);
    List<Entry> entries =
        verdicts.stream().map(Decision.Verdict::entry).filter(Objects::nonNull).toList();
    Map<Long, Problem> failed = store(datastore, entries, w, probe.answers::containsKey);
    return verdicts.stream()
        .map(verdict -> {
          Entry entry = verdict.entry();
          Problem problem = entry == null ? null : failed.get(entry.cell().position());
          return problem == null ? verdict.outcome() : new Outcome.Failed(problem.inDoubt());
        })
        .toList();
  }

  /**
   * Sends entries to their replicas, and keeps hints for those that are not {@code reachable} or
   * fail. Returns, by fingerprint, why an entry has fewer than {@code w} commits.
   */
  Map<Long, Problem> store(
      long datastore, List<Entry> entries, int w, Predicate<Member> reachable) {
    try {
      return layouts.onLatest(datastore, layout -> store(layout, entries, w, reachable));
    } catch (CellarException e) {
      if (e.code() == ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      throw e.problem().inDoubt().exception();
    }
  }

  private Map<Long, Problem> store(
      Layout layout, List<Entry> entries, int w, Predicate<Member> reachable) {
    Map<Member, List<Entry>> shares = new HashMap<>();
    for (Entry entry : entries) {
      layout
          .home(entry.cell().partition())
          .all()
          .forEach(member -> shares.computeIfAbsent(member, _ -> new ArrayList<>()).add(entry));
    }
    Poll<Calls.Stored> poll =
        new Poll<>(
            peers,
            member -> {
              List<Entry> share = requireNonNull(shares.get(member));
              try {
                return peers.call(member, new Calls.RingStore(peers.header(layout), share));
              } catch (CellarException e) {
                hints.keep(member, layout.id(), share);
                throw e;
              }
            });
    BiPredicate<Map<Member, Calls.Stored>, Entry> durable =
        (known, entry) ->
            Poll.reached(
                layout.home(entry.cell().partition()), w, holds(known, entry), holds(known, entry));
    Map<Member, Calls.Stored> answers =
        poll.gather(
            shares.keySet().stream().filter(reachable).toList(),
            shares.keySet(),
            known -> entries.stream().allMatch(entry -> durable.test(known, entry)));
    shares.forEach((member, share) -> {
      if (!poll.asked(member)) {
        hints.keep(member, layout.id(), share);
      }
    });
    Map<Long, Problem> failed = new HashMap<>();
    for (Entry entry : entries) {
      if (!durable.test(answers, entry)) {
        layouts.require(layout.id(), layout.version());
        failed.put(
            entry.cell().position(),
            poll.shortfall(
                layout.home(entry.cell().partition()),
                "w",
                w,
                "stored it",
                holds(answers, entry),
                holds(answers, entry)));
      }
    }
    return failed;
  }

  /** The time is read after the probe and counted back, since the probe may correct the clock. */
  private Decision decision(Probe probe, long startNanos) {
    return new Decision(
        probe.layout,
        clock,
        clock.time() - (System.nanoTime() - startNanos) / 1000,
        RingClock.digitsOf(peers.self(), peers.directory().catalog()),
        probe.answers.values().stream().mapToLong(Calls.Heads::sealed).max().orElse(0),
        probe.all(Calls.Heads::cells).toList(),
        probe.all(Calls.Heads::receipts).toList());
  }

  private Probe probe(Layout layout, List<CellOp> ops, int w) {
    List<Home> homes = ops.stream().map(op -> layout.homeOf(op.key())).distinct().toList();
    Poll<Calls.Heads> poll = new Poll<>(peers, member -> heads(layout, ops, member));
    Predicate<Map<Member, Calls.Heads>> enough =
        known ->
            homes.stream()
                .allMatch(home -> Poll.reached(home, w, known::containsKey, known::containsKey));
    Set<Member> all = Poll.replicasOf(homes);
    if (!enough.test(
        poll.gather(
            all.stream().filter(member -> !peers.suspected(member)).toList(), all, enough))) {
      layouts.require(layout.id(), layout.version());
    }
    return new Probe(layout, poll, poll.linger(LINGER_MILLIS));
  }

  private Calls.Heads heads(Layout layout, List<CellOp> ops, Member member) {
    Set<CellKey> keys = new HashSet<>();
    Set<Bytes> requests = new HashSet<>();
    for (CellOp op : ops) {
      RequestId id = op.id();
      if (layout.homeOf(op.key()).includes(member.id())) {
        keys.add(op.key());
        if (id != null) {
          requests.add(id.digest(layout.id(), op.key()));
        }
      }
    }
    long askedAt = clock.ownMicros();
    Calls.Heads heads =
        peers.call(
            member,
            new Calls.RingHeads(
                peers.header(layout), List.copyOf(keys), List.copyOf(requests), false));
    if (!peers.isSelf(member)) {
      clock.compare(member.id(), heads.clock(), askedAt);
    }
    return heads;
  }

  private static Predicate<Member> holds(Map<Member, Calls.Stored> known, Entry entry) {
    return member -> {
      Calls.Stored stored = known.get(member);
      return stored != null && !stored.dropped().contains(entry.cell().position());
    };
  }
}

package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.NodeClock;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Lifetime;
import dev.cellar.cell.Problem;
import dev.cellar.cell.RequestId;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.raft.Effects;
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
import java.util.concurrent.ThreadLocalRandom;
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
 * on a new ring does not renew that time, or an attempt could pass its own retry. Where clocks
 * differ it still can, and {@link Claims} keeps it from passing the next write as well.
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
      Predicate<Member> whole = Readings.whole(answers, home.partition());
      return reached(home, w, answers)
          ? Optional.empty()
          : Optional.of(
              new Decision.Verdict(
                  new Outcome.Failed(
                      poll.shortfall(home, "w", w, "answered", whole, answers::containsKey)),
                  null));
    }

    Decision.Verdict decide(Decision decision, CellOp op) {
      Home home = layout.homeOf(op.key());
      return decision.decide(
          op, home.current().stream().allMatch(Readings.whole(answers, home.partition())));
    }
  }

  /**
   * What the second round came to.
   *
   * @param failed by fingerprint, why an entry has fewer than W commits
   * @param higher see {@link Claims#above}
   */
  private record Delivery(Map<Long, Problem> failed, List<Claims.Claim> higher) {}

  /** One attempt at a request's writes, and the time by this node's clock at which it began. */
  private record Attempt(long id, long time, long nanos) {}

  /** A result for each put or delete, in order. */
  List<Calls.Result> write(long datastore, List<CellOp> ops, int w, long admitted) {
    Attempt attempt =
        new Attempt(ThreadLocalRandom.current().nextLong(), clock.time(), System.nanoTime());
    List<Claims.Claim> claims = new ArrayList<>();
    ops.forEach(op -> claim(datastore, op, attempt, attempt.time).ifPresent(claims::add));
    Probe probe = layouts.onLatest(datastore, layout -> probe(layout, ops, claims, w));
    long began = began(attempt);
    boolean corrected = Math.abs(began - attempt.time) > NodeClock.TOLERANCE_MICROS;
    Decision decision = decision(probe, began);

    List<Decision.Verdict> verdicts = new ArrayList<>();
    List<Integer> raised = new ArrayList<>();
    List<Claims.Claim> renewed = new ArrayList<>();
    for (CellOp op : ops) {
      Decision.Verdict verdict = probe.refusal(op, w).orElseGet(() -> probe.decide(decision, op));
      Entry entry = verdict.entry();
      if (entry != null && op.id() != null && (corrected || decision.raised(entry))) {
        raised.add(verdicts.size());
        claim(datastore, op, attempt, entry.cell().version()).ifPresent(renewed::add);
      }
      verdicts.add(verdict);
    }

    if (!raised.isEmpty()) {
      List<CellOp> doubtful = raised.stream().map(ops::get).toList();
      Probe again = layouts.onLatest(datastore, layout -> probe(layout, doubtful, renewed, w));
      Decision second = decision(again, began);
      for (int i : raised) {
        CellOp op = ops.get(i);
        Decision.Verdict kept = second.knows(op) ? again.decide(second, op) : verdicts.get(i);
        verdicts.set(i, again.refusal(op, w).orElse(kept));
      }
    }

    clock.checkAge(admitted);
    List<Entry> entries =
        verdicts.stream().map(Decision.Verdict::entry).filter(Objects::nonNull).toList();
    Delivery delivery = store(datastore, entries, w, probe.answers::containsKey);
    List<Leaderless.Mark> fences = fences(entries, delivery, attempt);
    if (!fences.isEmpty()) {
      inDoubt(datastore, layout -> fence(layout, fences, w));
    }
    return verdicts.stream().map(verdict -> result(verdict, delivery)).toList();
  }

  /** Stores entries that have their stamps already. */
  void storeOrThrow(long datastore, List<Entry> entries, int w) {
    store(datastore, entries, w, member -> !peers.suspected(member)).failed.values().stream()
        .findAny()
        .ifPresent(problem -> {
          throw problem.inDoubt().exception();
        });
  }

  /**
   * Sends entries to their replicas, and keeps hints for those that are not {@code reachable} or
   * fail.
   */
  private Delivery store(long datastore, List<Entry> entries, int w, Predicate<Member> reachable) {
    if (entries.isEmpty()) {
      return new Delivery(Map.of(), List.of());
    }
    Effects.note();
    return inDoubt(datastore, layout -> store(layout, entries, w, reachable));
  }

  /** Runs work during or after which some replica may have stored. */
  private <R> R inDoubt(long datastore, Function<Layout, R> work) {
    try {
      return layouts.onLatest(datastore, work);
    } catch (CellarException e) {
      throw e.problem().inDoubt().exception();
    }
  }

  private Delivery store(Layout layout, List<Entry> entries, int w, Predicate<Member> reachable) {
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
                layout.home(entry.cell().partition()),
                w,
                counts(known, entry),
                holds(known, entry));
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
                counts(answers, entry),
                holds(answers, entry)));
      }
    }
    return new Delivery(
        failed, answers.values().stream().flatMap(it -> it.higher().stream()).toList());
  }

  /** Where another attempt at a stored request has claimed a higher stamp. */
  private static List<Leaderless.Mark> fences(List<Entry> entries, Delivery delivery, Attempt own) {
    Map<Bytes, Long> rivals = new HashMap<>();
    delivery.higher.stream()
        .filter(claim -> claim.attempt() != own.id)
        .forEach(claim -> rivals.merge(claim.request(), claim.time(), Math::max));

    List<Leaderless.Mark> fences = new ArrayList<>();
    for (Entry entry : entries) {
      Entry.Receipt receipt = entry.receipt();
      Long time = receipt == null ? null : rivals.get(receipt.digest());
      if (time != null && !delivery.failed.containsKey(entry.cell().position())) {
        fences.add(new Leaderless.Mark(entry.cell().key(), time));
      }
    }
    return fences;
  }

  private boolean fence(Layout layout, List<Leaderless.Mark> fences, int w) {
    List<Home> homes = fences.stream().map(it -> layout.homeOf(it.key())).distinct().toList();
    Poll<Boolean> poll =
        new Poll<>(
            peers, member -> peers.call(member, new Calls.RingFence(peers.header(layout), fences)));
    Predicate<Member> told = poll.gatherAll(Poll.replicasOf(homes))::containsKey;
    for (Home home : homes) {
      if (!Poll.reached(home, w, told, told)) {
        layouts.require(layout.id(), layout.version());
        throw poll.shortfall(home, "w", w, "answered", told, told).exception();
      }
    }
    return true;
  }

  private static Calls.Result result(Decision.Verdict verdict, Delivery delivery) {
    Entry entry = verdict.entry();
    if (entry == null) {
      return new Calls.Result(verdict.outcome(), Lifetime.ENDLESS);
    }
    Problem problem = delivery.failed.get(entry.cell().position());
    return new Calls.Result(
        problem == null ? verdict.outcome() : new Outcome.Failed(problem.inDoubt()),
        Entry.lifetimeOf(entry.cell()));
  }

  private static Optional<Claims.Claim> claim(
      long datastore, CellOp op, Attempt attempt, long time) {
    return Optional.ofNullable(op.id())
        .map(id -> new Claims.Claim(id.digest(datastore, op.key()), attempt.id, time));
  }

  /** The time is read again and counted back, since the probe may have corrected the clock. */
  private long began(Attempt attempt) {
    long counted = clock.time() - (System.nanoTime() - attempt.nanos) / 1000;
    return Math.abs(counted - attempt.time) > NodeClock.TOLERANCE_MICROS ? counted : attempt.time;
  }

  private Decision decision(Probe probe, long began) {
    return new Decision(
        probe.layout,
        clock,
        began,
        RingClock.digitsOf(peers.self(), peers.directory().catalog()),
        probe.answers.values().stream().mapToLong(Calls.Heads::sealed).max().orElse(0),
        probe.all(Calls.Heads::cells).toList(),
        probe.all(Calls.Heads::fences).toList(),
        probe.all(Calls.Heads::receipts).toList());
  }

  private Probe probe(Layout layout, List<CellOp> ops, List<Claims.Claim> claims, int w) {
    List<Home> homes = ops.stream().map(op -> layout.homeOf(op.key())).distinct().toList();
    Poll<Calls.Heads> poll = new Poll<>(peers, member -> heads(layout, ops, claims, member));
    Predicate<Map<Member, Calls.Heads>> enough =
        known -> homes.stream().allMatch(home -> reached(home, w, known));
    Set<Member> all = Poll.replicasOf(homes);
    if (!enough.test(
        poll.gather(
            all.stream().filter(member -> !peers.suspected(member)).toList(), all, enough))) {
      layouts.require(layout.id(), layout.version());
    }
    return new Probe(layout, poll, poll.linger(LINGER_MILLIS));
  }

  private Calls.Heads heads(
      Layout layout, List<CellOp> ops, List<Claims.Claim> claims, Member member) {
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
                peers.header(layout),
                List.copyOf(keys),
                claims.stream().filter(it -> requests.contains(it.request())).toList(),
                false));
    if (!peers.isSelf(member)) {
      clock.compare(member.id(), heads.clock(), askedAt);
    }
    return heads;
  }

  /** A replica that is refilling may lack the stamp to exceed, so it does not count. */
  private static boolean reached(Home home, int w, Map<Member, Calls.Heads> known) {
    return Poll.reached(home, w, Readings.whole(known, home.partition()), known::containsKey);
  }

  private static Predicate<Member> counts(Map<Member, Calls.Stored> known, Entry entry) {
    return holds(known, entry).and(Readings.whole(known, (int) entry.cell().partition()));
  }

  private static Predicate<Member> holds(Map<Member, Calls.Stored> known, Entry entry) {
    return member -> {
      Calls.Stored stored = known.get(member);
      return stored != null && !stored.dropped().contains(entry.cell().position());
    };
  }
}

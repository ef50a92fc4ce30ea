package dev.cellar.leaderless.coordinator;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.NodeClock;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.Heads;
import dev.cellar.leaderless.ReplicaMessages.Stored;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Mark;
import dev.cellar.leaderless.coordinator.WriteDecision.Verdict;
import dev.cellar.leaderless.replica.PendingAttempts;
import dev.cellar.leaderless.replica.PendingAttempts.Claim;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Coordinates writes, in two rounds. The first only reads: it shows that W replicas are there, so a
 * refusal has written nothing, and it finds the stamps to exceed and any earlier attempt.
 *
 * <p>An attempt can stall while its retry, and then a newer write, are acknowledged. So its stamp
 * must be fixed before it learns that no other attempt is stored. A stamp is the time before the
 * first round, and where it has to be higher than that, the first round is repeated. Starting again
 * on a new ring does not renew that time, or an attempt could pass its own retry. Where clocks
 * differ it still can, and {@link PendingAttempts} keeps it from passing the next write as well.
 */
public record QuorumWrites(RingLayouts layouts, PeerCalls peers, HybridClock clock, Hints hints) {
  /** How long the first round waits, beyond W answers, for replicas that seem alive. */
  private static final long LINGER_MILLIS = 250;

  /** What the first round found. */
  private record Probe(RingLayout layout, QuorumCall<Heads> poll, Map<RingMember, Heads> answers) {

    Optional<Verdict> refusal(CellOp op, int w) {
      Votes votes = Votes.of(layout.homeOf(op.key()), answers);
      if (votes.reach(w)) {
        return Optional.empty();
      }
      Problem shortfall = poll.shortfall(votes, "w", w, "answered");
      return Optional.of(new Verdict(new Outcome.Failed(shortfall), null));
    }

    Verdict decide(WriteDecision decision, CellOp op) {
      Home home = layout.homeOf(op.key());
      return decision.decide(
          op, home.current().stream().allMatch(ReadAnswers.whole(answers, home.partition())));
    }
  }

  /**
   * What the second round came to.
   *
   * @param failed by fingerprint, why an entry has fewer than W commits, which leaves it in doubt
   * @param higher see {@link PendingAttempts#above}
   */
  private record Delivery(Map<Long, Problem> failed, List<Claim> higher) {}

  /** One attempt at a request's writes, and the time by this node's clock at which it began. */
  private record Attempt(long id, long time, long nanos) {}

  /** A result for each put or delete, in order. */
  public List<ReplicaMessages.Result> write(
      long datastore, List<CellOp> ops, int w, long admitted) {
    Attempt attempt =
        new Attempt(ThreadLocalRandom.current().nextLong(), clock.time(), System.nanoTime());
    List<Claim> claims = new ArrayList<>();
    ops.forEach(op -> claim(datastore, op, attempt, attempt.time).ifPresent(claims::add));
    Probe probe = layouts.onLatest(datastore, layout -> probe(layout, ops, claims, w));
    long began = began(attempt);
    boolean corrected = Math.abs(began - attempt.time) > NodeClock.TOLERANCE_MICROS;
    WriteDecision decision = decision(probe, began);

    List<Verdict> verdicts = new ArrayList<>();
    List<Integer> raised = new ArrayList<>();
    List<Claim> renewed = new ArrayList<>();
    for (CellOp op : ops) {
      Verdict verdict = probe.refusal(op, w).orElseGet(() -> probe.decide(decision, op));
      ReplicatedVersion entry = verdict.entry();
      if (entry != null && op.id() != null && (corrected || decision.raised(entry))) {
        raised.add(verdicts.size());
        claim(datastore, op, attempt, entry.cell().version()).ifPresent(renewed::add);
      }
      verdicts.add(verdict);
    }

    if (!raised.isEmpty()) {
      List<CellOp> doubtful = raised.stream().map(ops::get).toList();
      Probe again = layouts.onLatest(datastore, layout -> probe(layout, doubtful, renewed, w));
      WriteDecision second = decision(again, began);
      for (int i : raised) {
        CellOp op = ops.get(i);
        Verdict kept = second.knows(op) ? again.decide(second, op) : verdicts.get(i);
        verdicts.set(i, again.refusal(op, w).orElse(kept));
      }
    }

    clock.checkAge(admitted);
    List<ReplicatedVersion> entries =
        verdicts.stream().map(Verdict::entry).filter(Objects::nonNull).toList();
    Delivery delivery = store(datastore, entries, w, probe.answers::containsKey);
    List<Mark> fences = fences(entries, delivery, attempt);
    if (!fences.isEmpty()) {
      inDoubt(datastore, layout -> fence(layout, fences, w));
    }
    return verdicts.stream().map(verdict -> result(verdict, delivery)).toList();
  }

  /** The stamp under which another attempt with this id has written the cell, if one has. */
  Optional<Long> earlierStamp(long datastore, CellKey key, RequestId id, int w) {
    CellOp op = CellOp.get(key).withId(id);
    List<Claim> claims = List.of(new Claim(id.digest(datastore, key), 0, 0));
    Probe probe = layouts.onLatest(datastore, layout -> probe(layout, List.of(op), claims, w));
    Votes votes = Votes.of(probe.layout.homeOf(key), probe.answers);
    require(probe.layout, probe.poll, votes, w, "answered");
    return probe.answers.values().stream()
        .flatMap(answer -> answer.receipts().stream())
        .map(ReplicatedVersion.Receipt::version)
        .max(Long::compare);
  }

  /** Stores entries that have their stamps already. */
  void storeOrThrow(long datastore, List<ReplicatedVersion> entries, int w) {
    Delivery delivery = store(datastore, entries, w, member -> !peers.suspected(member));
    if (!delivery.failed.isEmpty()) {
      throw delivery.failed.values().iterator().next().exception();
    }
  }

  /**
   * Sends entries to their replicas, and keeps hints for those that are not {@code reachable} or
   * fail.
   */
  private Delivery store(
      long datastore, List<ReplicatedVersion> entries, int w, Predicate<RingMember> reachable) {
    if (entries.isEmpty()) {
      return new Delivery(Map.of(), List.of());
    }
    WriteDoubt.note();
    return inDoubt(datastore, layout -> store(layout, entries, w, reachable));
  }

  /** Runs work during or after which some replica may have stored. */
  private <R> R inDoubt(long datastore, Function<RingLayout, R> work) {
    try {
      return layouts.onLatest(datastore, work);
    } catch (ProblemException e) {
      throw e.problem().inDoubt().exception();
    }
  }

  private Delivery store(
      RingLayout layout, List<ReplicatedVersion> entries, int w, Predicate<RingMember> reachable) {
    Map<RingMember, List<ReplicatedVersion>> shares = new HashMap<>();
    for (ReplicatedVersion entry : entries) {
      for (RingMember member : layout.home(entry.cell().partition()).all()) {
        shares.computeIfAbsent(member, _ -> new ArrayList<>()).add(entry);
      }
    }
    QuorumCall<Stored> poll =
        new QuorumCall<>(peers, it -> send(layout, it, requireNonNull(shares.get(it))));

    Map<RingMember, Stored> answers =
        poll.gather(
            shares.keySet().stream().filter(reachable).toList(),
            shares.keySet(),
            known -> entries.stream().allMatch(entry -> votes(layout, known, entry).reach(w)));
    shares.forEach((member, share) -> {
      if (!poll.asked(member)) {
        hints.keep(member, layout.id(), share);
      }
    });
    Map<Long, Problem> failed = new HashMap<>();
    for (ReplicatedVersion entry : entries) {
      Votes votes = votes(layout, answers, entry);
      if (!votes.reach(w)) {
        layouts.require(layout.id(), layout.version());
        failed.put(entry.fingerprint(), poll.shortfall(votes, "w", w, "stored it").inDoubt());
      }
    }
    return new Delivery(
        failed, answers.values().stream().flatMap(it -> it.higher().stream()).toList());
  }

  /** Stores entries on one replica, and keeps them as hints if that fails. */
  public Stored send(RingLayout layout, RingMember member, List<ReplicatedVersion> share) {
    try {
      return peers.call(member, new ReplicaMessages.RingStore(peers.header(layout), share));
    } catch (ProblemException e) {
      hints.keep(member, layout.id(), share);
      throw e;
    }
  }

  /** Where another attempt at a stored request has claimed a higher stamp. */
  private static List<Mark> fences(
      List<ReplicatedVersion> entries, Delivery delivery, Attempt own) {
    Map<Bytes, Long> rivals = new HashMap<>();
    delivery.higher.stream()
        .filter(claim -> claim.attempt() != own.id)
        .forEach(claim -> rivals.merge(claim.request(), claim.time(), Math::max));

    List<Mark> fences = new ArrayList<>();
    for (ReplicatedVersion entry : entries) {
      ReplicatedVersion.Receipt receipt = entry.receipt();
      Long time = receipt == null ? null : rivals.get(receipt.digest());
      if (time != null && !delivery.failed.containsKey(entry.fingerprint())) {
        fences.add(new Mark(entry.cell().key(), time));
      }
    }
    return fences;
  }

  private boolean fence(RingLayout layout, List<Mark> fences, int w) {
    List<Home> homes = fences.stream().map(it -> layout.homeOf(it.key())).distinct().toList();
    QuorumCall<Boolean> poll =
        QuorumCall.asking(peers, _ -> new ReplicaMessages.RingFence(peers.header(layout), fences));
    Predicate<RingMember> told = poll.gatherAll(QuorumCall.replicasOf(homes))::containsKey;
    homes.forEach(home -> require(layout, poll, new Votes(home, told, told), w, "answered"));
    return true;
  }

  /** Throws unless the votes reach W. If the ring has changed meanwhile, it says that instead. */
  void require(RingLayout layout, QuorumCall<?> poll, Votes votes, int w, String verb) {
    if (!votes.reach(w)) {
      layouts.require(layout.id(), layout.version());
      throw poll.shortfall(votes, "w", w, verb).exception();
    }
  }

  private static ReplicaMessages.Result result(Verdict verdict, Delivery delivery) {
    ReplicatedVersion entry = verdict.entry();
    if (entry == null) {
      return new ReplicaMessages.Result(verdict.outcome(), Lifetime.ENDLESS);
    }
    Problem problem = delivery.failed.get(entry.fingerprint());
    return new ReplicaMessages.Result(
        problem == null ? verdict.outcome() : new Outcome.Failed(problem),
        ReplicatedVersion.lifetimeOf(entry.cell()));
  }

  private static Optional<Claim> claim(long datastore, CellOp op, Attempt attempt, long time) {
    return Optional.ofNullable(op.id())
        .map(id -> new Claim(id.digest(datastore, op.key()), attempt.id, time));
  }

  /** The time is read again and counted back, since the probe may have corrected the clock. */
  private long began(Attempt attempt) {
    long counted = clock.time() - (System.nanoTime() - attempt.nanos) / 1000;
    return Math.abs(counted - attempt.time) > NodeClock.TOLERANCE_MICROS ? counted : attempt.time;
  }

  private WriteDecision decision(Probe probe, long began) {
    int node = HybridClock.digitsOf(peers.self(), peers.directory().catalog());
    return new WriteDecision(probe.layout, clock, began, node, probe.answers.values());
  }

  private Probe probe(RingLayout layout, List<CellOp> ops, List<Claim> claims, int w) {
    List<Home> homes = ops.stream().map(op -> layout.homeOf(op.key())).distinct().toList();
    QuorumCall<Heads> poll = new QuorumCall<>(peers, member -> ask(layout, ops, claims, member));
    Predicate<Map<RingMember, Heads>> enough =
        known -> homes.stream().allMatch(home -> Votes.of(home, known).reach(w));
    Set<RingMember> all = QuorumCall.replicasOf(homes);
    List<RingMember> live = all.stream().filter(member -> !peers.suspected(member)).toList();
    if (!enough.test(poll.gather(live, all, enough))) {
      layouts.require(layout.id(), layout.version());
    }
    return new Probe(layout, poll, poll.linger(LINGER_MILLIS));
  }

  private Heads ask(RingLayout layout, List<CellOp> ops, List<Claim> claims, RingMember member) {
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
    List<Claim> own = claims.stream().filter(it -> requests.contains(it.request())).toList();
    var question =
        new ReplicaMessages.RingHeads(peers.header(layout), List.copyOf(keys), own, false);
    long askedAt = clock.ownMicros();
    Heads answer = peers.call(member, question);
    if (!peers.isSelf(member)) {
      clock.compare(member.id(), answer.clock(), askedAt);
    }
    return answer;
  }

  /** The replicas that have stored an entry. */
  private static Votes votes(
      RingLayout layout, Map<RingMember, Stored> known, ReplicatedVersion entry) {
    Votes answered = Votes.of(layout.home(entry.cell().partition()), known);
    return answered.where(
        it -> !requireNonNull(known.get(it)).dropped().contains(entry.fingerprint()));
  }
}

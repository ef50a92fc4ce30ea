package dev.cellar.leaderless.coordinator;

import dev.cellar.json.WorkLimit;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.ReplicaMessages.Heads;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.ReplicatedVersion.Receipt;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.model.CellChange;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns the puts and deletes of one request into versions, given what their replicas hold. */
final class WriteDecision {
  /** The outcome holds once the entry, if there is one, is on W replicas. */
  record Verdict(Outcome outcome, @Nullable ReplicatedVersion entry) {}

  private final RingLayout layout;
  private final HybridClock clock;
  private final int node;
  private final long sealed;
  private final long now;
  private final long began;
  private final Map<CellKey, Long> highest = new HashMap<>();
  private final Map<CellKey, CellVersion> liveSomewhere = new HashMap<>();
  private final Map<Bytes, Receipt> receipts = new HashMap<>();
  private final List<Receipt> refusals = new ArrayList<>();
  private final ErasedRows erased;

  /** {@code began} is the time before the replicas were asked, at which writes are stamped. */
  WriteDecision(
      RingLayout layout, HybridClock clock, long began, int node, Collection<Heads> answers) {
    this.layout = layout;
    this.clock = clock;
    this.began = began;
    this.node = node;
    sealed = answers.stream().mapToLong(Heads::sealed).max().orElse(0);
    now = clock.now();
    List<CellVersion> latest = answers.stream().flatMap(it -> it.cells().stream()).toList();
    erased = ErasedRows.of(latest);
    for (Heads answer : answers) {
      answer.fences().forEach(fence -> highest.merge(fence.key(), fence.version(), Math::max));
      answer.receipts().stream().filter(it -> it.until() > now).forEach(this::remember);
    }
    for (CellVersion cell : latest) {
      highest.merge(cell.key(), cell.version(), Math::max);
      if (cell.liveAt(now) && !erased.covers(cell)) {
        liveSomewhere.put(cell.key(), cell);
      }
    }
  }

  private void remember(Receipt receipt) {
    if (receipt.refused()) {
      refusals.add(receipt);
    } else {
      receipts.merge(receipt.digest(), receipt, (a, b) -> a.version() > b.version() ? a : b);
    }
  }

  /** Whether a version had to be stamped later than the time before the replicas were asked. */
  boolean raised(ReplicatedVersion entry) {
    return HybridClock.later(entry.cell().version(), began);
  }

  /** Whether the replicas know of another attempt with this write's request id. */
  boolean knows(CellOp op) {
    RequestId id = op.id();
    return id != null
        && (receipts.containsKey(id.digest(layout.id(), op.key()))
            || refusalOf(op, id).isPresent());
  }

  /** {@code everyReplica} says that all of the cell's replicas have told what they hold. */
  Verdict decide(CellOp op, boolean everyReplica) {
    CellKey key = op.key();
    int partition = layout.homeOf(key).partition();
    RequestId id = op.id();
    Receipt first = id == null ? null : receipts.get(id.digest(layout.id(), key));
    if (first != null && first.request() != op.fingerprint()) {
      return new Verdict(Outcome.KEY_REUSED, null);
    }
    if (first != null) {
      // It may be short of W, so it is sent again with its first stamp. Under a seal it has spread.
      CellVersion again =
          ReplicatedVersion.version(
              key, partition, first.version(), firstLifetime(op, first), op.body());
      boolean send = first.version() > sealed && !erased.covers(again);
      return new Verdict(
          new Outcome.Written(first.version(), first.version(), true),
          send ? new ReplicatedVersion(again, first) : null);
    }
    if (knows(op)) {
      return refuse(op, Outcome.ABSENT);
    }
    long ttl = layout.datastore().settings().ttlMicros();
    return switch (CellChange.decide(
        op, Optional.ofNullable(liveSomewhere.get(key)), now, ttl, WorkLimit.ofWrite())) {
      case CellChange.NewBody(var body, var lifetime) -> stamp(op, body, lifetime);
      // A tombstone never expires here. Only the purge floor removes it.
      case CellChange.Delete _ -> stamp(op, null, Lifetime.ENDLESS);
      // A replica that was not heard may have the cell, and a tombstone must then cover it.
      case CellChange.Refusal(var outcome) ->
          outcome.equals(Outcome.ABSENT) && !everyReplica
              ? stamp(op, null, Lifetime.ENDLESS)
              : refuse(op, outcome);
      case CellChange.NeedsBody _, CellChange.Passed _, CellChange.Unchanged _ ->
          throw new IllegalStateException("a patch, a check or an item needs a leader");
    };
  }

  /** Makes the next version of the cell. A null body is a tombstone. */
  private Verdict stamp(CellOp op, @Nullable Bytes body, Lifetime lifetime) {
    CellKey key = op.key();
    RequestId id = op.id();
    long above =
        Math.max(
            highest.getOrDefault(key, 0L), highest.getOrDefault(ErasedRows.markerKey(key), 0L));
    long version = clock.stamp(key, began, Math.max(sealed, above), node);
    CellVersion cell =
        ReplicatedVersion.version(key, layout.homeOf(key).partition(), version, lifetime, body);
    highest.put(key, version);
    if (cell.deleted()) {
      liveSomewhere.remove(key);
    } else {
      liveSomewhere.put(key, cell);
    }
    Receipt receipt = null;
    if (id != null) {
      receipt =
          new Receipt(
              id.digest(layout.id(), key),
              op.fingerprint(),
              version,
              ReplicatedVersion.fingerprintOf(cell),
              cell.expires(),
              version + id.lifetime().micros());
      receipts.put(receipt.digest(), receipt);
    }
    return new Verdict(
        new Outcome.Written(version, version, false), new ReplicatedVersion(cell, receipt));
  }

  private static Lifetime firstLifetime(CellOp op, Receipt first) {
    Lifetime.Source source =
        op.ttlMicros() != 0 ? Lifetime.Source.WRITE : Lifetime.Source.DATASTORE;
    return first.expires() == 0 ? Lifetime.ENDLESS : new Lifetime(first.expires(), source);
  }

  /**
   * Refuses a write, with a record that keeps a stalled attempt from succeeding later, as a delete
   * would after a put. The record is not renewed, or a caller that keeps trying would be refused
   * for good.
   */
  private Verdict refuse(CellOp op, Outcome outcome) {
    RequestId id = op.id();
    if (id == null) {
      return new Verdict(outcome, null);
    }
    int partition = layout.homeOf(op.key()).partition();
    CellVersion cell =
        ReplicatedVersion.version(
            op.key(), partition, Math.max(began, sealed + 1), Lifetime.ENDLESS, null);
    Receipt fresh =
        new Receipt(
            id.digest(layout.id(), op.key()),
            op.refusalFingerprint(),
            cell.version(),
            ReplicatedVersion.fingerprintOf(cell),
            Receipt.REFUSED,
            now + RequestId.Lifetime.RETRY.micros());
    return new Verdict(outcome, new ReplicatedVersion(cell, refusalOf(op, id).orElse(fresh)));
  }

  private Optional<Receipt> refusalOf(CellOp op, RequestId id) {
    return refusals.stream()
        .filter(it ->
            it.request() == op.refusalFingerprint()
                && it.digest().equals(id.digest(layout.id(), op.key())))
        .findAny();
  }
}

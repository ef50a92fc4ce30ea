package dev.cellar.leaderless;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.cell.RequestId;
import dev.cellar.leaderless.Entry.Receipt;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Outcome;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns the puts and deletes of one request into versions, given what their replicas hold. */
final class Decision {
  /** The outcome holds once the entry, if there is one, is on W replicas. */
  record Verdict(Outcome outcome, @Nullable Entry entry) {}

  private final Layout layout;
  private final RingClock clock;
  private final int node;
  private final long sealed;
  private final long now;
  private final long began;
  private final Map<CellKey, Long> highest = new HashMap<>();
  private final Set<CellKey> liveSomewhere = new HashSet<>();
  private final Map<Bytes, Receipt> receipts = new HashMap<>();

  /** {@code began} is the time before the replicas were asked, at which writes are stamped. */
  Decision(
      Layout layout,
      RingClock clock,
      long began,
      int node,
      long sealed,
      List<Cell> heads,
      List<Receipt> known) {
    this.layout = layout;
    this.clock = clock;
    this.began = began;
    this.node = node;
    this.sealed = sealed;
    now = clock.now();
    for (Cell head : heads) {
      highest.merge(head.key(), head.version(), Math::max);
      if (head.liveAt(now)) {
        liveSomewhere.add(head.key());
      }
    }
    known.stream()
        .filter(it -> it.until() > now)
        .forEach(
            it -> receipts.merge(it.digest(), it, (a, b) -> a.version() > b.version() ? a : b));
  }

  /** Whether a version had to be stamped later than the time before the replicas were asked. */
  boolean raised(Entry entry) {
    return entry.cell().version() / RingClock.NODES > began / RingClock.NODES;
  }

  /** Whether the replicas know of another attempt with this write's request id. */
  boolean knows(CellOp op) {
    RequestId id = op.id();
    return id != null && receipts.containsKey(id.digest(layout.id(), op.key()));
  }

  /** {@code everyReplica} says that all of the cell's replicas have told what they hold. */
  Verdict decide(CellOp op, boolean everyReplica) {
    CellKey key = op.key();
    int partition = layout.homeOf(key).partition();
    RequestId id = op.id();
    Receipt first = id == null ? null : receipts.get(id.digest(layout.id(), key));
    if (first != null && first.request() != op.fingerprint()) {
      return new Verdict(
          new Outcome.Failed(
              new Problem(
                  ErrorCode.IDEMPOTENCY_CONFLICT,
                  "this key was already used on this cell, for a different request")),
          null);
    }
    if (first != null) {
      // It may be short of W, so it is sent again with its first stamp. Under a seal it has spread.
      Entry again =
          new Entry(
              Entry.version(key, partition, first.version(), first.expires(), op.body()), first);
      return new Verdict(
          new Outcome.Written(first.version(), first.version(), true),
          first.version() > sealed ? again : null);
    }
    // A replica that was not heard may have the cell, and a tombstone must then cover it.
    if (op.body() == null && everyReplica && !liveSomewhere.contains(key)) {
      return new Verdict(Outcome.ABSENT, null);
    }
    long version = clock.stamp(key, began, Math.max(sealed, highest.getOrDefault(key, 0L)), node);
    long ttl = op.ttlMicros() != 0 ? op.ttlMicros() : layout.datastore().settings().ttlMicros();
    Cell cell =
        Entry.version(
            key, partition, version, ttl == 0 || op.body() == null ? 0 : now + ttl, op.body());
    highest.put(key, version);
    if (cell.deleted()) {
      liveSomewhere.remove(key);
    } else {
      liveSomewhere.add(key);
    }
    Receipt receipt = null;
    if (id != null) {
      receipt =
          new Receipt(
              id.digest(layout.id(), key),
              op.fingerprint(),
              version,
              cell.position(),
              cell.expires(),
              version + id.lifetime().micros());
      receipts.put(receipt.digest(), receipt);
    }
    return new Verdict(new Outcome.Written(version, version, false), new Entry(cell, receipt));
  }
}

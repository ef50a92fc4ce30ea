package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Attempt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;

/**
 * One key's row in the ledger, as the sequencer sees it. A commit is its only cell. Aborts and
 * refusals are request records on that cell: they last five minutes by the shard's clock, follow
 * splits and moves, and cost no query while there are none.
 */
record LedgerRow(DecisionContext context, long ledger, Attempt attempt) {
  private static final Bytes COLUMN = Bytes.utf8("commit");

  /** The refusals that a later state of the cells could lift. Records hold a place in this list. */
  private static final List<ErrorCode> REMEMBERED =
      List.of(
          ErrorCode.PRECONDITION_FAILED,
          ErrorCode.PATCH_FAILED,
          ErrorCode.CELL_NOT_FOUND,
          ErrorCode.VERSION_CONFLICT,
          ErrorCode.TOO_LARGE,
          ErrorCode.TOO_DEEP,
          ErrorCode.BAD_REQUEST,
          ErrorCode.UNIQUE_VIOLATION);

  static CellKey key(Bytes row) {
    return new CellKey(DatastoreSettings.hash(row), row, COLUMN);
  }

  static ShardOperation.Lookup lookup(long ledger, Attempt attempt) {
    return new ShardOperation.Lookup(new CellRef(ledger, key(attempt.ledgerRow())), null);
  }

  /** The commit, even if it has expired: it is in force until it is purged. */
  Optional<LedgerEntry> entry() {
    return context
        .head(ledger, key())
        .filter(cell -> !cell.deleted())
        .map(cell -> LedgerEntry.of(requireNonNull(context.load(ledger, cell).body())));
  }

  void commit(LedgerEntry entry, long keptMicros) {
    long version = context.head(ledger, key()).map(CellVersion::version).orElse(0L) + 1;
    context.append(ledger, key(), version, entry.body(), keptMicros);
  }

  boolean aborted() {
    return recorded(abortId()).isPresent();
  }

  /** Whether a record of its abort that is made now would outlast the attempt's deadline. */
  boolean canAbort() {
    return attempt.deadline() - context.now() < RequestId.Lifetime.RETRY.micros();
  }

  void abort() {
    if (!canAbort()) {
      throw ProblemException.unavailable("the shards' clocks are minutes apart");
    }
    if (!aborted()) {
      context.rememberRequest(ledger, key(), abortId(), 0);
    }
  }

  /** How an earlier request with the same operations was refused. */
  Optional<Vote.No> refusal(long fingerprint) {
    return recorded(refusalId(fingerprint))
        .map(RequestRecord::fingerprint)
        .map(packed ->
            new Vote.No(
                (int) (packed >> Byte.SIZE),
                new Problem(
                    REMEMBERED.get((int) (packed & 0xff)),
                    "it failed when this request was first tried")));
  }

  /**
   * Binds the other requests with the same key and operations, one of which may still be on its
   * way. The record is not renewed, or a caller that keeps trying would be refused for good.
   */
  void refuse(long fingerprint, Vote.No no) {
    int code = REMEMBERED.indexOf(no.problem().code());
    if (code >= 0 && refusal(fingerprint).isEmpty()) {
      long packed = (long) no.index() << Byte.SIZE | code;
      context.rememberRequest(ledger, key(), refusalId(fingerprint), packed);
    }
  }

  CellKey key() {
    return key(attempt.ledgerRow());
  }

  private Optional<RequestRecord> recorded(RequestId id) {
    return context.recorded(id.digest(ledger, key()), id);
  }

  private RequestId abortId() {
    return new RequestId("aborted " + attempt.id().text(), RequestId.Lifetime.RETRY);
  }

  private static RequestId refusalId(long fingerprint) {
    return new RequestId("refused " + fingerprint, RequestId.Lifetime.RETRY);
  }
}

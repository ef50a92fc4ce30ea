package dev.cellar.transaction;

import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Sha256;

/**
 * Names a transaction over all its attempts, and all the requests that repeat it.
 *
 * @param row its row in the ledger: a digest, since a user's key may say something about a person
 * @param lifetime for how long at least a commit is remembered
 */
public record TransactionKey(Bytes row, RequestId.Lifetime lifetime) {
  private static final int DIGEST_BYTES = 16;

  /** Stored data depends on this. */
  public static TransactionKey of(RequestId id) {
    Bytes text = Bytes.utf8(id.lifetime().seconds() + " " + id.text());
    Bytes digest = Bytes.wrap(Sha256.newDigest().digest(text.array())).prefix(DIGEST_BYTES);
    return new TransactionKey(Bytes.utf8(digest.hex()), id.lifetime());
  }

  static TransactionKey random() {
    return of(RequestId.random(Environment.current().random()));
  }
}

package dev.cellar.model;

import dev.cellar.util.Bytes;

/**
 * An idempotency record: the result of a write that had a request id. It outlives the cell, should
 * that be purged.
 *
 * @param digest see {@link RequestId#digest}
 * @param token empty if it is not recorded
 * @param version 0 if the request was refused, or was an erasure
 * @param fingerprint a hash of the request, which tells a retry from a reused id. The low byte of a
 *     success's is no part of that.
 */
public record RequestRecord(
    Bytes digest,
    RequestId.Lifetime lifetime,
    Bytes token,
    long partition,
    long position,
    long version,
    long fingerprint) {

  public boolean refused() {
    return version == 0;
  }

  /** Of two records under one digest, the one that counts. */
  public RequestRecord orLater(RequestRecord other) {
    return position > other.position ? this : other;
  }

  public boolean heldAt(long now) {
    return now - position < lifetime.micros();
  }

  /** One without a token goes with both halves of a partition that has split. */
  public boolean belongsTo(TokenRange range) {
    return token.length() == 0 || range.contains(token);
  }

  public RequestRecord filedUnder(long otherPartition) {
    return new RequestRecord(
        digest, lifetime, token, otherPartition, position, version, fingerprint);
  }
}

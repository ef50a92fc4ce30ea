package dev.cellar.model;

import dev.cellar.util.Bytes;

/**
 * An idempotency record: the result of a write that had a request id. It outlives the cell, should
 * that be purged.
 *
 * @param digest see {@link RequestId#digest}
 * @param version 0 if the request was refused
 * @param fingerprint a hash of the request, which tells a retry from a reused id. Its low byte also
 *     describes earlier refusals: see {@code Deduplication}.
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

  public boolean heldAt(long now) {
    return now - position < lifetime.micros();
  }

  public RequestRecord filedUnder(long otherPartition) {
    return new RequestRecord(
        digest, lifetime, token, otherPartition, position, version, fingerprint);
  }
}

package dev.cellar.consumer;

import dev.cellar.util.Bytes;

/** Names a lease. {@code token} finds its partition wherever that has moved. */
public record Receipt(long datastore, long group, Bytes token, long nonce) {
  /** Whether a value that was decoded from a user's text is a receipt at all. */
  public boolean wellFormed() {
    return nonce != 0;
  }
}

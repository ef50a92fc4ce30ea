package dev.cellar.client.internal.engine;

/** What a caller does once it has started a call. */
public enum CallMode {
  /** It lends the call its thread, and gets back a future that may have ended already. */
  WAITS,
  /** It must get its future at once. */
  GOES_ON
}

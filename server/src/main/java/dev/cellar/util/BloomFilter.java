package dev.cellar.util;

import java.util.concurrent.atomic.AtomicLongArray;

/** A set of 64-bit hashes that errs only by saying yes. Each sets four bits of one word. */
public final class BloomFilter {
  private final AtomicLongArray words;

  /** It takes 2^{@code scale} words, and errs 1% of the time at five hashes to a word. */
  public BloomFilter(int scale) {
    words = new AtomicLongArray(1 << scale);
  }

  public void add(long hash) {
    words.accumulateAndGet(word(hash), bits(hash), (old, added) -> old | added);
  }

  public boolean mayHave(long hash) {
    return (bits(hash) & ~words.get(word(hash))) == 0;
  }

  private int word(long hash) {
    return (int) (hash >>> 32) & (words.length() - 1);
  }

  private static long bits(long hash) {
    return 1L << (hash & 63)
        | 1L << (hash >>> 6 & 63)
        | 1L << (hash >>> 12 & 63)
        | 1L << (hash >>> 18 & 63);
  }
}

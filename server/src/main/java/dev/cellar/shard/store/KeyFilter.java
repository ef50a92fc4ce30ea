package dev.cellar.shard.store;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A Bloom filter of hashes that grows as they come. It never denies a hash that it was given. Of
 * the others it admits about one in a thousand while it is small, and one in a hundred once it is
 * large and takes two to eight bytes for each hash.
 */
final class KeyFilter {
  private static final int FIRST_WORDS = 1 << 10;
  private static final int GROWTH = 4;
  private static final int MOST_HASHES_A_WORD = 4;

  /** A layer takes a hash a word for each so many words. Small ones can afford to be sparse. */
  private static final int SPARSE_WORDS = 1 << 17;

  private static final int BITS_A_HASH = 6;

  /** New hashes go into the last. All of a hash's bits are in one word, so a test is one fetch. */
  private volatile AtomicLongArray[] layers = {new AtomicLongArray(FIRST_WORDS)};

  private long inLastLayer;

  synchronized void add(long hash) {
    if (mayHave(hash)) {
      return;
    }
    AtomicLongArray last = layers[layers.length - 1];
    long hashesAWord = Math.clamp(last.length() / SPARSE_WORDS, 1, MOST_HASHES_A_WORD);
    if (++inLastLayer > last.length() * hashesAWord) {
      last = new AtomicLongArray(last.length() * GROWTH);
      AtomicLongArray[] more = Arrays.copyOf(layers, layers.length + 1);
      more[layers.length] = last;
      layers = more;
      inLastLayer = 1;
    }
    last.set(word(last, hash), last.get(word(last, hash)) | bits(hash));
  }

  boolean mayHave(long hash) {
    long bits = bits(hash);
    for (AtomicLongArray layer : layers) {
      if ((layer.get(word(layer, hash)) & bits) == bits) {
        return true;
      }
    }
    return false;
  }

  /** What it takes, to within a third. */
  long bytes() {
    AtomicLongArray[] all = layers;
    return (long) Long.BYTES * all[all.length - 1].length();
  }

  private static int word(AtomicLongArray layer, long hash) {
    return (int) (hash >>> (6 * BITS_A_HASH)) & (layer.length() - 1);
  }

  private static long bits(long hash) {
    long bits = 0;
    for (int i = 0; i < BITS_A_HASH; i++) {
      bits |= 1L << (hash >>> (6 * i));
    }
    return bits;
  }
}

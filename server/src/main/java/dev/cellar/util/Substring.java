package dev.cellar.util;

import java.util.Arrays;

/**
 * Looks for one string of bytes in others. It uses Knuth, Morris and Pratt's search, since the
 * JDK's can take the product of the two lengths.
 */
public final class Substring {
  private final byte[] part;

  /** For each prefix of the part, the length of the longest shorter one that it ends with. */
  private final int[] borders;

  public Substring(byte[] text, int from, int to) {
    part = Arrays.copyOfRange(text, from, to);
    borders = new int[part.length];
    for (int i = 1; i < part.length; i++) {
      borders[i] = advance(borders[i - 1], part[i]);
    }
  }

  public boolean occursIn(byte[] text, int from, int to) {
    int matched = 0;
    for (int i = from; i < to && matched < part.length; i++) {
      matched = advance(matched, text[i]);
    }
    return matched == part.length;
  }

  private int advance(int matched, byte next) {
    while (matched > 0 && part[matched] != next) {
      matched = borders[matched - 1];
    }
    return part[matched] == next ? matched + 1 : 0;
  }
}

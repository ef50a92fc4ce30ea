package dev.cellar.filter;

import dev.cellar.util.Bytes;
import java.util.Arrays;

/**
 * Looks for one string in others, given as sort keys. It uses Knuth, Morris and Pratt's search,
 * since the JDK's can take the product of the two lengths.
 */
final class Substring {
  private final byte[] part;

  /** For each prefix of the part, the length of the longest shorter one that it ends with. */
  private final int[] borders;

  Substring(Bytes key) {
    part = Arrays.copyOfRange(key.array(), 1, key.length() - 1);
    borders = new int[part.length];
    for (int i = 1; i < part.length; i++) {
      borders[i] = advance(borders[i - 1], part[i]);
    }
  }

  boolean occursIn(Bytes key) {
    byte[] text = key.array();
    int matched = 0;
    for (int i = 1; i < text.length - 1 && matched < part.length; i++) {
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

package dev.cellar.client;

import dev.cellar.api.SurrogateMask;

/**
 * JSON allows half a surrogate pair in a member's name, and nodes store one, but Jackson takes it
 * only in a value. Code that cuts bodies out by their offsets parses a masked copy instead.
 */
public final class SurrogateNames {

  private SurrogateNames() {}

  /** The same array, or a copy in which each such half is another character of the same length. */
  public static byte[] masked(byte[] text) {
    return SurrogateMask.apply(text);
  }
}

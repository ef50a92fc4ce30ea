package dev.cellar.leaderless.replica;

import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;

/**
 * The fingerprints that begin with {@code depth} digits, each of six bits. A branch's digest is the
 * exclusive or of its fingerprints, so that adding or removing one is a single step.
 */
public record MerkleBranch(int depth, long first) {
  public static final MerkleBranch ROOT = new MerkleBranch(0, 0);
  public static final int FAN_OUT = 64;
  private static final int DIGIT_BITS = 6;

  long last() {
    return first | (Long.MAX_VALUE >>> (DIGIT_BITS * depth));
  }

  public int digitOf(long fingerprint) {
    return (int) (fingerprint >>> shift()) & (FAN_OUT - 1);
  }

  public MerkleBranch child(int digit) {
    return new MerkleBranch(depth + 1, first | ((long) digit << shift()));
  }

  static Bytes pack(long[] values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Long.BYTES);
    bytes.asLongBuffer().put(values);
    return Bytes.wrap(bytes.array());
  }

  public static long[] unpack(Bytes packed) {
    long[] values = new long[packed.length() / Long.BYTES];
    ByteBuffer.wrap(packed.array()).asLongBuffer().get(values);
    return values;
  }

  private int shift() {
    return Long.SIZE - 1 - DIGIT_BITS * (depth + 1);
  }
}

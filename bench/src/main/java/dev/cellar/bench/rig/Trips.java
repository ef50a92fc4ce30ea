package dev.cellar.bench.rig;

import java.math.BigInteger;
import java.util.HexFormat;

/**
 * An endless, seeded list of trips. Keys are scattered, as generated ids are, yet each gives its
 * trip's number back, so an answer can be checked without keeping the data.
 *
 * @param drivers trips take turns among this many
 */
public record Trips(long seed, int drivers) {
  public static final String COLUMN = "BASE";

  private static final String PREFIX = "trip-";
  private static final long ODD = 0x9E3779B97F4A7C15L;
  private static final long INVERSE =
      BigInteger.valueOf(ODD).modInverse(BigInteger.ONE.shiftLeft(64)).longValue();

  public String key(int number) {
    return PREFIX + HexFormat.of().toHexDigits(scatter(number));
  }

  /** Throws if no trip has that key. */
  public int number(String key) {
    long scattered = HexFormat.fromHexDigitsToLong(key, PREFIX.length(), key.length());
    return Math.toIntExact((fold(scattered * INVERSE) * INVERSE) - seed);
  }

  public Trip get(int number) {
    return get(number, 0);
  }

  /**
   * The trip after that many overwrites, each of which changes its driver and all else but its id.
   */
  public Trip get(int number, int revision) {
    return Trip.generate(key(number), driver(number, revision), scatter(number) + revision);
  }

  public int driver(int number, int revision) {
    return (number + revision) % drivers;
  }

  private long scatter(int number) {
    return fold((number + seed) * ODD) * ODD;
  }

  /** It is its own inverse. */
  private static long fold(long bits) {
    return bits ^ (bits >>> 32);
  }
}

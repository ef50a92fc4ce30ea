package dev.cellar.consumer;

/**
 * How far a group is behind.
 *
 * @param changes those not acknowledged yet, leased ones included, but not dead or held ones
 * @param exact false if counting stopped early, so that there may be more
 * @param ageMicros the age of the oldest of them, or 0
 * @param held the changes that wait behind dead letters
 * @param stalled the partitions that have no room for another dead letter
 */
public record Lag(
    long changes, boolean exact, long ageMicros, long leased, long dead, long held, int stalled) {
  static final Lag NONE = new Lag(0, true, 0, 0, 0, 0, 0);

  Lag plus(Lag other) {
    return new Lag(
        changes + other.changes,
        exact && other.exact,
        Math.max(ageMicros, other.ageMicros),
        leased + other.leased,
        dead + other.dead,
        held + other.held,
        stalled + other.stalled);
  }
}

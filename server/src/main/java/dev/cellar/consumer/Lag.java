package dev.cellar.consumer;

/**
 * How far a group is behind.
 *
 * @param changes those not acknowledged yet, leased and resting ones included, but not dead, held
 *     or delayed ones
 * @param exact false if counting stopped early, so that there may be more
 * @param ageMicros the age of the oldest of them, or 0
 * @param resting the keys that wait for a retry
 * @param held the changes that wait behind dead letters
 * @param delayed the messages that are not due yet
 * @param stalled the partitions that have no room for another dead letter, or another key
 */
public record Lag(
    long changes,
    boolean exact,
    long ageMicros,
    long leased,
    long resting,
    long dead,
    long held,
    long delayed,
    int stalled) {
  static final Lag NONE = waiting(0, true, 0);

  static Lag waiting(long changes, boolean exact, long ageMicros) {
    return new Lag(changes, exact, ageMicros, 0, 0, 0, 0, 0, 0);
  }

  Lag plus(Lag other) {
    return new Lag(
        changes + other.changes,
        exact && other.exact,
        Math.max(ageMicros, other.ageMicros),
        leased + other.leased,
        resting + other.resting,
        dead + other.dead,
        held + other.held,
        delayed + other.delayed,
        stalled + other.stalled);
  }
}

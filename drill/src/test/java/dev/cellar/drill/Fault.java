package dev.cellar.drill;

import java.time.Duration;
import java.util.Locale;

/**
 * One entry of a schedule.
 *
 * @param at how long after the start it strikes, unless the fault before it in its lane is late
 * @param dice seeds the choice of its victims, which also depends on who leads at the time
 */
record Fault(Kind kind, Duration at, Duration lasts, long dice) {
  /** The faults of a lane follow one another, and those of different lanes overlap. */
  enum Lane {
    OUTAGES,
    /** All that takes a copy away for good is here, so that one is mended before the next. */
    COPIES,
    PARTITIONS
  }

  enum Kind {
    KILL(Lane.OUTAGES),
    KILL_SHARD(Lane.OUTAGES),
    KILL_DATABASE(Lane.OUTAGES),
    PAUSE(Lane.OUTAGES),
    PAUSE_MAJORITY(Lane.OUTAGES),
    PAUSE_DATABASE(Lane.OUTAGES),
    CUT(Lane.OUTAGES),
    CUT_ONE_WAY(Lane.OUTAGES),
    CLOCK(Lane.OUTAGES),
    FULL_DISK(Lane.OUTAGES),
    FULL_DATABASE(Lane.OUTAGES),
    TORN_LOG(Lane.OUTAGES),
    POWER_CUT(Lane.OUTAGES),
    POWER_CUT_ALL(Lane.OUTAGES),
    WIPE_DATABASE(Lane.COPIES),
    WIPE_NODE(Lane.COPIES),
    JOIN(Lane.COPIES),
    DRAIN(Lane.COPIES),
    SPLIT(Lane.PARTITIONS),
    MOVE(Lane.PARTITIONS);

    final Lane lane;

    Kind(Lane lane) {
      this.lane = lane;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }
}

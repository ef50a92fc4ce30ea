package dev.cellar.shard.state;

import dev.cellar.error.Problem;
import dev.cellar.model.CellRef;
import dev.cellar.model.Outcome;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Says that a read or an operation must wait for transactions' locks, and has done nothing. The
 * replica catches it, waits outside the sequencer, and runs the work again.
 */
public final class Blocked extends RuntimeException {
  /** What the caller is told when the wait has lasted too long. Nothing was written. */
  public static final Problem TOO_LONG = Outcome.LOCKED.problem();

  /** The age of whatever is no transaction. It holds back every new lock. */
  public static final long OLDEST = Long.MIN_VALUE;

  private final transient Predicate<ShardState> blocking;
  private final transient Predicate<CellRef> wanted;
  private final long age;

  /**
   * @param blocking a quick test of whether the wait goes on
   * @param wanted the cells that younger transactions may not lock meanwhile
   */
  public Blocked(Predicate<ShardState> blocking, Predicate<CellRef> wanted, long age) {
    super(null, null, false, false);
    this.blocking = blocking;
    this.wanted = wanted;
    this.age = age;
  }

  /** The wait of a read. That is only for intents which exist already, so it holds none back. */
  public static Blocked read(Predicate<ShardState> blocking) {
    return new Blocked(blocking, _ -> false, OLDEST);
  }

  /** The wait of a plain operation until no intent has any of these cells. */
  public static Blocked on(Set<CellRef> cells) {
    return new Blocked(
        state -> cells.stream().anyMatch(it -> state.locked(it.datastore(), it.key())),
        cells::contains,
        OLDEST);
  }

  public boolean blocking(ShardState state) {
    return blocking.test(state);
  }

  /** Whether a transaction of that age must let this one have a cell first. */
  public boolean holdsBack(CellRef cell, long otherAge) {
    return age < otherAge && wanted.test(cell);
  }
}

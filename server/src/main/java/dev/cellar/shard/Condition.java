package dev.cellar.shard;

import dev.cellar.cell.Cell;
import java.util.Optional;

/** What a write demands of its cell. A deleted or expired cell counts as absent. */
public record Condition(Kind kind, long position) {
  public static final Condition NONE = new Condition(Kind.NONE, 0);
  public static final Condition ABSENT = new Condition(Kind.ABSENT, 0);
  public static final Condition PRESENT = new Condition(Kind.PRESENT, 0);

  /** The kinds of demand. */
  public enum Kind {
    NONE,
    ABSENT,
    PRESENT,
    AT
  }

  /** The cell must be live with its latest version at this position. */
  public static Condition at(long position) {
    return new Condition(Kind.AT, position);
  }

  /** Why it does not hold for a cell's live version, if it does not. */
  Optional<String> violation(Optional<Cell> live) {
    boolean holds =
        switch (kind) {
          case NONE -> true;
          case ABSENT -> live.isEmpty();
          case PRESENT -> live.isPresent();
          case AT -> live.isPresent() && live.get().position() == position;
        };
    return holds
        ? Optional.empty()
        : Optional.of(
            live.map(cell ->
                    "the cell is at version %d, with ETag \"%d\""
                        .formatted(cell.version(), cell.position()))
                .orElse("the cell does not exist"));
  }
}

package dev.cellar.model;

import dev.cellar.filter.Filter;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a write demands of its cell. A deleted or expired cell counts as absent.
 *
 * @param positions under {@code AT} those that the latest version may have, else those it may not
 * @param where what the live body must match too; an absent cell never does
 */
public record Condition(Kind kind, List<Long> positions, @Nullable Filter where) {
  public static final Condition NONE = new Condition(Kind.NONE, List.of());
  public static final Condition ABSENT = new Condition(Kind.ABSENT, List.of());

  /** The kinds of demand. Under {@code NOT_AT} the cell may be absent too. */
  public enum Kind {
    NONE,
    ABSENT,
    PRESENT,
    AT,
    NOT_AT
  }

  public Condition(Kind kind, List<Long> positions) {
    this(kind, positions, null);
  }

  public Condition and(@Nullable Filter filter) {
    return filter == null ? this : new Condition(kind, positions, filter);
  }

  /** The one position, or a digest of several. Stored fingerprints depend on it. */
  long position() {
    long digest = 0;
    for (long next : positions) {
      digest = digest * 0x9E3779B97F4A7C15L + next;
    }
    return digest;
  }

  /** Why it does not hold for a cell's live version, as far as that shows without the body. */
  public Optional<String> violation(Optional<CellVersion> live) {
    boolean listed = live.isPresent() && positions.contains(live.get().position());
    boolean holds =
        switch (kind) {
          case NONE -> true;
          case ABSENT -> live.isEmpty();
          case PRESENT -> live.isPresent() && !listed;
          case AT -> listed;
          case NOT_AT -> !listed;
        };
    return holds && (where == null || live.isPresent())
        ? Optional.empty()
        : Optional.of(
            live.map(cell ->
                    "the cell is at version %d, with ETag \"%d\""
                        .formatted(cell.version(), cell.position()))
                .orElse("the cell does not exist"));
  }
}

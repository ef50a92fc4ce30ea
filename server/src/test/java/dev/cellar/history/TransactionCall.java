package dev.cellar.history;

import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import java.util.List;

/**
 * One transaction, as its client saw it. Times are nanoseconds on one clock.
 *
 * @param reads the versions that it read, or that its conditions named, from before its own writes.
 *     A cell that never existed has the number 0.
 * @param writes at most one for each cell, with the number that the answer named, or 0. No two puts
 *     to a cell write the same value.
 * @param strict false for a read at a snapshot, which need not respect real time
 */
public record TransactionCall(
    List<Version> reads,
    List<Version> writes,
    long start,
    long end,
    Ending ending,
    boolean strict) {

  public static TransactionCall of(
      List<Version> reads, List<Version> writes, long start, long end, Ending ending) {
    return new TransactionCall(List.copyOf(reads), List.copyOf(writes), start, end, ending, true);
  }

  /** What a read as of some time gave. */
  public static TransactionCall snapshot(List<Version> reads) {
    return new TransactionCall(List.copyOf(reads), List.of(), 0, 0, Ending.OK, false);
  }

  /** A call on one cell. What a compare-and-set expected is left to {@link Linearizability}. */
  public static TransactionCall of(ClientCall call) {
    List<Version> version = List.of(new Version(call.cell(), call.version(), call.value()));
    return call.kind() == Kind.GET
        ? of(version, List.of(), call.start(), call.end(), call.ending())
        : of(List.of(), version, call.start(), call.end(), call.ending());
  }

  @Override
  public String toString() {
    return strict
        ? "{read %s wrote %s [%.4f, %.4f] %s}"
            .formatted(brief(reads), brief(writes), start / 1e9, end / 1e9, ending)
        : "{snapshot %s}".formatted(brief(reads));
  }

  private static List<String> brief(List<Version> versions) {
    return versions.stream().map(it -> it.cell() + " v" + it.number() + "=" + it.value()).toList();
  }
}

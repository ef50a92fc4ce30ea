package dev.cellar.consumer;

import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A queue's note on the delayed messages of one partition.
 *
 * @param runs long stretches that have nothing but first versions of delayed messages, in order.
 *     Polls step over them.
 * @param longest the most by which any message's position has been later than that in its id
 */
public record Delays(List<Run> runs, long longest) {
  static final String NOTE = "delays";
  private static final Delays NONE = new Delays(List.of(), 0);
  private static final int MAX_RUNS = 128;

  /** The positions after one and up to another. */
  public record Run(long after, long through) {}

  public static Delays of(PartitionState partition) {
    return of(partition.notes());
  }

  static Delays of(Map<String, PartitionNote> notes) {
    PartitionNote note = notes.get(NOTE);
    return note == null ? NONE : WireCodec.decode(note.value(), Delays.class);
  }

  /** The end of the run that the positions just after this one are in; else this one. */
  public long skip(long position) {
    long end = position;
    for (Run run : runs) {
      end = run.after <= end ? Math.max(end, run.through) : end;
    }
    return end;
  }

  /** With more runs, and without those that end by a position. The earliest are kept. */
  public Delays with(List<Run> more, long passed) {
    List<Run> merged = new ArrayList<>();
    Stream.concat(runs.stream(), more.stream())
        .filter(run -> run.through > passed)
        .sorted(Comparator.comparingLong(Run::after))
        .forEach(run -> {
          if (!merged.isEmpty() && run.after <= merged.getLast().through) {
            Run last = merged.removeLast();
            merged.add(new Run(last.after, Math.max(last.through, run.through)));
          } else if (merged.size() < MAX_RUNS) {
            merged.add(run);
          }
        });
    return new Delays(merged, longest);
  }

  public Delays lateBy(long micros) {
    return new Delays(runs, Math.max(longest, micros));
  }

  /** Stores it, unless the partition has it already. */
  public void save(DecisionContext context, long datastore, PartitionState partition) {
    if (!equals(of(partition))) {
      context.emit(new Effect.SetNote(datastore, partition.id(), NOTE, note()));
    }
  }

  PartitionNote note() {
    return new PartitionNote(Long.MAX_VALUE, WireCodec.encode(this));
  }
}

package dev.cellar.shard.partitions;

import dev.cellar.model.TokenRange;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The partitions that one was split from lately, for readers that follow each partition by itself.
 * It is a note, so it goes with the partition through failovers and moves.
 *
 * <p>Invariant: the changes in an ancestor's range up to its end were all written to it or to its
 * own ancestors, so their positions differ. All later ones were written to its descendants.
 *
 * @param ancestors oldest first. The first may be older than {@link #KEPT_MICROS}, and then only
 *     says when the second began.
 */
public record Lineage(List<Ancestor> ancestors) {
  public static final long KEPT_MICROS = 24 * 3_600_000_000L;

  private static final String NOTE = "lineage";

  /** A partition that was split at the position {@code end}. */
  public record Ancestor(long id, TokenRange range, long end) {}

  public static Lineage of(PartitionState partition) {
    PartitionNote note = partition.notes().get(NOTE);
    return note == null ? new Lineage(List.of()) : WireCodec.decode(note.value(), Lineage.class);
  }

  /** The partition with the note that its children inherit when it is split at this position. */
  static PartitionState ending(PartitionState partition, long end) {
    List<Ancestor> line = new ArrayList<>(of(partition).ancestors);
    line.add(new Ancestor(partition.id(), partition.range(), end));
    while (line.size() > 1 && line.get(1).end < end - KEPT_MICROS) {
      line.removeFirst();
    }
    Map<String, PartitionNote> notes = new HashMap<>(partition.notes());
    notes.put(NOTE, new PartitionNote(Long.MAX_VALUE, WireCodec.encode(new Lineage(line))));
    return partition.with(Map.copyOf(notes));
  }

  public Optional<Ancestor> find(long id) {
    return ancestors.stream().filter(it -> it.id == id).findAny();
  }
}

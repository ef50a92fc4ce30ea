package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Frees the keys of a partition that wait behind an erased change. A dead letter would otherwise
 * hold its row's later changes back for good, and a resting change until its rest is over.
 *
 * @param token one of the partition's
 * @param resting whether to look at resting changes too, of which there can be many more
 */
@JsonTypeName("ForgetErased")
public record ForgetErased(long datastore, GroupDescriptor group, Bytes token, boolean resting)
    implements Message<Boolean> {
  /** One query brings this many small bodies at most, which bounds its memory. */
  private static final int POSITIONS_PER_QUERY = 512;

  Boolean run(ShardReplica replica) {
    Set<Long> erased = replica.read(ReadConsistency.STALE, this::erased);
    return !erased.isEmpty()
        && replica.submit(context -> {
          PartitionState partition = context.owner(datastore, token);
          GroupNotes.progress(partition, group)
              .map(progress -> progress.forgetting(erased))
              .ifPresent(it -> GroupNotes.save(context, datastore, partition, group.name(), it));
          return true;
        });
  }

  private Set<Long> erased(ReadView view) {
    PartitionState partition = view.owner(datastore, token);
    GroupReader reader = new GroupReader(view, datastore, partition);
    return GroupNotes.progress(partition, group)
        .map(it -> erased(reader, it, resting))
        .orElse(Set.of());
  }

  /** The positions of the erased changes that rows or keys still wait behind. */
  static Set<Long> erased(GroupReader reader, GroupProgress progress, boolean resting) {
    List<Long> awaited = awaited(progress, resting).toList();
    Set<Long> erased = new HashSet<>(awaited);
    for (int from = 0; from < awaited.size(); from += POSITIONS_PER_QUERY) {
      List<Long> some = awaited.subList(from, Math.min(awaited.size(), from + POSITIONS_PER_QUERY));
      erased.removeAll(reader.view().at(reader.datastore(), reader.partition(), some).keySet());
    }
    return erased;
  }

  private static Stream<Long> awaited(GroupProgress progress, boolean resting) {
    return Stream.concat(
        progress.blocked().stream()
            .filter(it -> it.parked() != null)
            .map(it -> it.lane().after() + 1),
        progress.lanes().resting().values().stream()
            .filter(_ -> resting)
            .flatMap(page -> page.lanes().stream())
            .map(lane -> lane.after() + 1));
  }
}

package dev.cellar.consumer;

import dev.cellar.model.TokenRange;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** What becomes of groups that come out of a backup. Attachments and notes must change together. */
public final class RestoredGroups {
  /** The restored datastore counts its revisions afresh. */
  private static final GroupDescriptor.Edition FIRST = GroupDescriptor.Edition.first(1);

  private RestoredGroups() {}

  /** A datastore's attachments, with its groups paused. */
  public static Map<String, Bytes> attachments(Map<String, Bytes> saved) {
    Map<String, Bytes> restored = saved;
    for (var attachment : saved.entrySet()) {
      if (attachment.getKey().startsWith(GroupDescriptor.PREFIX)) {
        GroupDescriptor group = WireCodec.decode(attachment.getValue(), GroupDescriptor.class);
        GroupSettings paused = group.settings().withPaused(true);
        restored =
            new GroupDescriptor(group.name(), paused, group.start(), FIRST).addedTo(restored);
      }
    }
    return restored;
  }

  /**
   * The groups' notes, with each group paused, without leases, and no further than its position.
   */
  public static Map<String, PartitionNote> notes(
      Map<String, PartitionNote> saved, ToLongFunction<String> position) {
    Map<String, PartitionNote> restored = ofGroups(saved);
    // A run may reach past the time that is restored, where new messages can land.
    restored.computeIfPresent(
        Delays.NOTE, (_, _) -> new Delays(List.of(), Delays.of(saved).longest()).note());
    for (String group : GroupNotes.groups(saved)) {
      GroupProgress was = GroupNotes.progress(saved, group, TokenRange.ALL).orElseThrow();
      GroupProgress.Terms terms =
          new GroupProgress.Terms(
              FIRST, true, was.terms().purged(), was.terms().previous(), was.terms().unordered());
      GroupNotes.edits(saved, group, was.cutAt(terms, position.applyAsLong(group)))
          .forEach((name, note) -> restored.compute(name, (_, _) -> note));
    }
    return restored;
  }

  /** Whether an attachment or a note of this name is a group's. */
  public static boolean belongsToGroup(String name) {
    return name.startsWith(GroupDescriptor.PREFIX)
        || name.startsWith(GroupNotes.PARKED)
        || name.startsWith(GroupNotes.LANES)
        || name.equals(Delays.NOTE);
  }

  /** The notes of groups. Those of purging, indexes and sessions do not carry over. */
  public static Map<String, PartitionNote> ofGroups(Map<String, PartitionNote> notes) {
    Map<String, PartitionNote> kept = new HashMap<>(notes);
    kept.keySet().removeIf(name -> !belongsToGroup(name));
    return kept;
  }
}

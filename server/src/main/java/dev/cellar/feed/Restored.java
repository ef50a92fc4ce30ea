package dev.cellar.feed;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.TokenRange;
import dev.cellar.cell.Wire;
import dev.cellar.shard.Note;
import java.util.HashMap;
import java.util.Map;

/** What becomes of groups that come out of a backup. Both functions must be used together. */
public final class Restored {
  /** The restored datastore counts its revisions afresh. */
  private static final ConsumerGroup.Edition FIRST = ConsumerGroup.Edition.first(1);

  private Restored() {}

  /** A datastore's attachments, with its groups paused. */
  public static Map<String, Bytes> attachments(Map<String, Bytes> saved) {
    Map<String, Bytes> restored = saved;
    for (var attachment : saved.entrySet()) {
      if (attachment.getKey().startsWith(ConsumerGroup.PREFIX)) {
        ConsumerGroup group = Wire.decode(attachment.getValue(), ConsumerGroup.class);
        restored =
            new ConsumerGroup(group.name(), group.settings().withPaused(true), group.start(), FIRST)
                .addedTo(restored);
      }
    }
    return restored;
  }

  /**
   * A partition's notes, with each group paused, without leases, and no further than a position.
   */
  public static Map<String, Note> notes(Map<String, Note> saved, long position) {
    Map<String, Note> restored = new HashMap<>(saved);
    restored.remove(Reclaimer.NOTE);
    for (String group : GroupNotes.groups(saved)) {
      Standing was = GroupNotes.standing(saved, group, TokenRange.ALL).orElseThrow();
      Standing.Terms terms = new Standing.Terms(FIRST, true, was.terms().purged());
      GroupNotes.edits(saved, group, was.placed(terms, Math.min(position, was.main().after())))
          .forEach((name, note) -> restored.compute(name, (_, _) -> note));
    }
    return restored;
  }

  /** Whether an attachment or a note of this name is a group's. */
  public static boolean belongsToGroup(String name) {
    return name.startsWith(ConsumerGroup.PREFIX) || name.startsWith(GroupNotes.PARKED);
  }
}

package dev.cellar.backup;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.RestoredGroups;
import dev.cellar.error.ProblemException;
import dev.cellar.format1.Format1;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.Map;

/** What a backup must know of the datastores, attachments and notes that other layers keep. */
final class LayerState {
  private LayerState() {}

  /** Refuses a datastore that a restore could not rebuild, so that none is silently incomplete. */
  static void requireKnown(DatastoreDescriptor datastore) {
    boolean known =
        isIndex(datastore.attachments())
            || (datastore.attachments().keySet().stream().allMatch(RestoredGroups::belongsToGroup)
                && (datastore.madeByUser()
                    || DatastoreNames.isQueue(datastore.name())
                    || DatastoreNames.isLookupDirectory(datastore.name())));
    if (!known) {
      throw ProblemException.refused(
          "this version of the command cannot back up all of " + datastore.name());
    }
  }

  /** An index's entries are not copied, since they are rebuilt from the cells. */
  static boolean isIndex(Map<String, Bytes> attachments) {
    return attachments.containsKey(IndexDescriptor.ATTACHMENT);
  }

  static boolean hasGroups(DatastoreDescriptor datastore) {
    return datastore.attachments().keySet().stream().anyMatch(RestoredGroups::belongsToGroup);
  }

  static Map<String, Bytes> restoredAttachments(Manifest.Saved saved) {
    Map<String, Bytes> attachments = new HashMap<>(saved.attachments());
    attachments.replaceAll(Format1::attachment);
    return isIndex(attachments)
        ? IndexDescriptor.rebuilding(attachments)
        : RestoredGroups.attachments(attachments);
  }

  /** The notes of consumer groups. Those of purging, indexes and sessions do not carry over. */
  static Map<String, PartitionNote> worthKeeping(Map<String, PartitionNote> notes) {
    Map<String, PartitionNote> kept = new HashMap<>(notes);
    kept.keySet().removeIf(name -> !RestoredGroups.belongsToGroup(name));
    return kept;
  }

  static Map<String, PartitionNote> restoredNotes(Manifest.Saved saved, Bytes token, long time) {
    Map<String, PartitionNote> notes = new HashMap<>(saved.notesAt(token));
    notes.replaceAll(
        (name, note) -> new PartitionNote(note.hold(), Format1.note(name, note.value())));
    return RestoredGroups.notes(notes, time);
  }
}

package dev.cellar.backup;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.feed.Queues;
import dev.cellar.feed.Restored;
import dev.cellar.index.Index;
import dev.cellar.migration.Format1;
import dev.cellar.routing.Tokens;
import dev.cellar.shard.Note;
import java.util.HashMap;
import java.util.Map;

/** What a backup must know of the datastores, attachments and notes that other layers keep. */
final class Layers {
  private Layers() {}

  /** Refuses a datastore that a restore could not rebuild, so that none is silently incomplete. */
  static void requireKnown(Datastore datastore) {
    boolean known =
        isIndex(datastore.attachments())
            || (datastore.attachments().keySet().stream().allMatch(Restored::belongsToGroup)
                && (datastore.madeByUser()
                    || Queues.isQueue(datastore)
                    || isDirectory(datastore.name())));
    if (!known) {
      throw CellarException.refused(
          "this version of the command cannot back up all of " + datastore.name());
    }
  }

  /** An index's entries are not copied, since they are rebuilt from the cells. */
  static boolean isIndex(Map<String, Bytes> attachments) {
    return attachments.containsKey(Index.ATTACHMENT);
  }

  static boolean hasGroups(Datastore datastore) {
    return datastore.attachments().keySet().stream().anyMatch(Restored::belongsToGroup);
  }

  /** A lookup directory is restored whole, since a placement can be later than its cell's time. */
  static boolean isDirectory(String name) {
    return name.equals(Tokens.directoryOf(name.split(":", 2)[0]));
  }

  /** A queue stays a queue under another name. */
  static String renamed(String name, String as) {
    return name.substring(0, name.lastIndexOf(':') + 1) + as;
  }

  static Map<String, Bytes> restoredAttachments(Manifest.Saved saved) {
    Map<String, Bytes> attachments = new HashMap<>(saved.attachments());
    attachments.replaceAll(Format1::attachment);
    return isIndex(attachments) ? Index.rebuilding(attachments) : Restored.attachments(attachments);
  }

  /** The notes of purging, of indexes and of sessions say nothing of a new datastore. */
  static Map<String, Note> worthKeeping(Map<String, Note> notes) {
    Map<String, Note> kept = new HashMap<>(notes);
    kept.keySet().removeIf(name -> !Restored.belongsToGroup(name));
    return kept;
  }

  static Map<String, Note> restoredNotes(Manifest.Saved saved, Bytes token, long time) {
    Map<String, Note> notes = new HashMap<>(saved.notesAt(token));
    notes.replaceAll((name, note) -> new Note(note.hold(), Format1.note(name, note.value())));
    return Restored.notes(notes, time);
  }
}

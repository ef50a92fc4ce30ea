package dev.cellar.backup;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.routing.Tokens;
import dev.cellar.shard.Note;
import java.util.HashMap;
import java.util.Map;

/** What a backup must know of the datastores, attachments and notes that other layers keep. */
final class Layers {
  private Layers() {}

  /** Whether its cells are copied. One of a kind that a restore could not rebuild is refused. */
  static boolean isCopied(Datastore datastore) {
    if (!datastore.attachments().isEmpty()
        || datastore.settings().leaderless()
        || !(datastore.madeByUser() || isDirectory(datastore.name()))) {
      throw CellarException.refused(
          "this version of the command cannot back up all of " + datastore.name());
    }
    return true;
  }

  /** A lookup directory is restored whole, since a placement can be later than its cell's time. */
  static boolean isDirectory(String name) {
    return name.endsWith(Tokens.directoryOf(""));
  }

  static String renamed(String name, String as) {
    return name.substring(0, name.lastIndexOf(':') + 1) + as;
  }

  static Map<String, Bytes> restoredAttachments(Manifest.Saved saved) {
    return saved.attachments();
  }

  static Map<String, Note> restoredNotes(Manifest.Saved saved, Bytes token, long time) {
    Map<String, Note> notes = new HashMap<>(saved.notesAt(token));
    Staging.sessionsIn(notes).forEach(session -> notes.remove(Staging.nameOf(session)));
    return notes;
  }
}

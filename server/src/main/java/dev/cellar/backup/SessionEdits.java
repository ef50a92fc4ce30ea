package dev.cellar.backup;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.datastore.DatastoreEdits;
import dev.cellar.datastore.DatastoreService.CreateDatastore;
import dev.cellar.error.ProblemException;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;

/** What the sessions of backups and restores do to the catalog. */
final class SessionEdits {
  private static final String SESSION = "backup/";
  private static final int MAX_SESSIONS = 16;

  private SessionEdits() {}

  /** The name of a session's attachment in the catalog, and of its notes on partitions. */
  static String nameOf(long session) {
    return SESSION + session;
  }

  /** The sessions that some of these attachments or notes are named for. */
  static List<Long> sessionsIn(Map<String, ?> named) {
    return named.keySet().stream()
        .filter(name -> name.startsWith(SESSION))
        .map(name -> Long.valueOf(name.substring(SESSION.length())))
        .toList();
  }

  static boolean isOf(long session, DatastoreDescriptor datastore) {
    return datastore.name().equals(DatastoreNames.hiddenName(session, datastore.finalName()));
  }

  static ProblemException lapsed() {
    return ProblemException.refused(
        "the cluster let this command go, as it was silent for too long or a shard was recovered; run it again");
  }

  static ProblemException exists(String name) {
    return new ProblemException(
        ErrorCode.DATASTORE_EXISTS,
        "'%s' exists, and a restore never overwrites; restore beside it with --datastore %s --as NAME"
            .formatted(name, name));
  }

  /** The new session's number is the catalog's next id. */
  static Catalog begin(Catalog catalog) {
    if (sessionsIn(catalog.attachments()).size() >= MAX_SESSIONS) {
      throw ProblemException.refused(
          MAX_SESSIONS + " backups and restores are running or have just died; try again later");
    }
    CatalogEditor edit = catalog.edit();
    return edit.attach(nameOf(edit.newId()), Bytes.EMPTY).done();
  }

  static void requireOpen(Catalog catalog, long session) {
    if (!catalog.attachments().containsKey(nameOf(session))) {
      throw lapsed();
    }
  }

  static Catalog end(Catalog catalog, long session) {
    if (!catalog.attachments().containsKey(nameOf(session))) {
      return catalog;
    }
    CatalogEditor edit = catalog.edit().attach(nameOf(session), null);
    staged(catalog, session)
        .forEach(it -> edit.put(it.withState(DatastoreDescriptor.State.DROPPING)));
    return edit.done();
  }

  static Catalog endUnlessStaging(Catalog catalog, long session) {
    return staged(catalog, session).isEmpty() ? end(catalog, session) : catalog;
  }

  static Catalog stage(Catalog catalog, BackupCall.StageDatastore call) {
    requireOpen(catalog, call.session());
    String name = DatastoreNames.hiddenName(call.session(), call.name());
    if (catalog.datastores().containsKey(name)) {
      return catalog;
    }
    DatastoreEdits.requireRoom(catalog);
    boolean leaderless = call.settings().leaderless();
    if (!leaderless && !coverAllTokens(call.ranges())) {
      throw ProblemException.badRequest("the ranges must cover every token once, in order");
    }
    CatalogEditor edit = catalog.edit();
    var hidden =
        new CreateDatastore(name, leaderless ? 0 : call.owner(), call.settings(), Map.of());
    DatastoreEdits.add(catalog, edit, hidden, call.ranges());
    return edit.done();
  }

  static Catalog publish(Catalog catalog, BackupCall.PublishDatastores call) {
    requireOpen(catalog, call.session());
    List<DatastoreDescriptor> staged = staged(catalog, call.session());
    CatalogEditor edit = catalog.edit();
    for (DatastoreDescriptor hidden : staged) {
      DatastoreDescriptor namesake = catalog.datastores().get(hidden.finalName());
      if (!hidden.usable()
          || (namesake != null && namesake.state() == DatastoreDescriptor.State.DROPPING)) {
        throw ProblemException.unavailable("some shard has yet to hear of " + hidden.finalName());
      }
      if (namesake != null) {
        throw exists(namesake.name());
      }
      Map<String, Bytes> attachments = call.attachments().getOrDefault(hidden.id(), Map.of());
      edit.removeDatastore(hidden.name())
          .put(hidden.altered(hidden.settings(), attachments).revealed());
    }
    return staged.isEmpty() ? catalog : edit.done();
  }

  static List<DatastoreDescriptor> staged(Catalog catalog, long session) {
    return catalog.datastores().values().stream().filter(it -> isOf(session, it)).toList();
  }

  private static boolean coverAllTokens(List<TokenRange> ranges) {
    Bytes next = Bytes.EMPTY;
    for (TokenRange range : ranges) {
      if (!range.from().equals(next) || !range.contains(range.from())) {
        return false;
      }
      next = range.to();
    }
    return next == null;
  }
}

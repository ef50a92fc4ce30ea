package dev.cellar.backup;

import dev.cellar.backup.BackupFolder.Head;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import dev.cellar.util.Environment;
import dev.cellar.util.Times;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Adds runs to a backup, one after the other.
 *
 * <p>A bucket has no lock, so writers may race for a run's number. Each names its files apart, and
 * the one that creates the manifest wins. A file is deleted only once no manifest that counts can
 * come to name it.
 */
public final class BackupWriter {
  /** A writer trusts the earlier runs' files for so many runs before it looks at them again. */
  private static final int RUNS_BETWEEN_CHECKS = 100;

  /** What a store may hold before its first backup, beside hidden files. */
  private static final Set<String> HARMLESS =
      Set.of(FolderStore.LOCK, "lost+found", BackupFolder.HEAD + DurableFile.TEMPORARY);

  /** Whatever else lies in a run's folder is not ours to delete. */
  private static final Pattern OWN_FILE =
      Pattern.compile("[0-9a-f-]+\\.(cells|erasures)\\.gz(\\.[0-9]+)?|manifest(\\.tmp)?");

  private final BackupStore store;
  private final BackupFolder folder;
  private final Chains chains;
  private final @Nullable Long keep;

  /** The last run that this writer finished and tidied up after. */
  private @Nullable Manifest written;

  /** A run of this writer's that failed before its manifest was sent. */
  private @Nullable NewRun abandoned;

  /** Whether the cluster has the event of this writer's start. Later runs leave none. */
  private boolean begun;

  /** {@code keep} is how far back restores must reach, in microseconds, or null for ever. */
  public BackupWriter(BackupStore store, @Nullable Long keep) {
    this.store = store;
    this.keep = keep;
    folder = new BackupFolder(store);
    chains = new Chains(folder::run);
  }

  /** Adds a run, and then deletes those that are no longer needed. */
  public BackupSummary add(ClusterLink link, BackupListener listener) {
    requireNothingForeign();
    try {
      boolean alone = store.lock();
      Manifest manifest;
      NewRun run;
      boolean trusted;
      Map<String, Long> found;
      try (BackupSession session = new BackupSession(link, !begun, BackupCall.EndSession::new)) {
        begun = true;
        Head head = claim(session.inventory().cluster());
        trusted = isAsLeft(head);
        Manifest last = trusted ? written : check(head, alone, listener);
        boolean base = last == null || chains.needsBase(last, session.inventory().time(), keep);
        run = new NewRun(store, last, base);
        tryToClear(() -> clearFailedRuns(run, alone), listener);
        abandoned = run;
        manifest = new Backup(session, run, listener).copyAll();
        if (keep != null) {
          // One wrong clock, the cluster's or this machine's, then deletes nothing early.
          long now = Math.min(manifest.cut(), Times.micros(Environment.current().instant()));
          manifest = chains.keepingSince(manifest, now - keep);
        }
        found = requireUploaded(manifest);
        // A manifest that seems to have failed may yet arrive, and needs its files.
        abandoned = null;
        written = null;
        commit(manifest);
        report(session, manifest, listener);
      }
      tidyUpAfter(manifest, found, !trusted || manifest.oldest() > run.oldest());
      written = manifest;
      return manifest.summary();
    } finally {
      store.unlock();
    }
  }

  private void requireNothingForeign() {
    Set<String> entries = folder.findHead().isPresent() ? Set.of() : store.list("").keySet();
    if (!entries.contains(BackupFolder.HEAD)
        && entries.stream().anyMatch(it -> !it.startsWith(".") && !HARMLESS.contains(it))) {
      throw ProblemException.refused(
          store.locate("") + " holds files that are not a backup; name a new folder");
    }
  }

  /** Makes the store this cluster's, unless it is another's. */
  private Head claim(String cluster) {
    Head head =
        folder
            .findHead()
            .orElseGet(() -> {
              store.create(BackupFolder.HEAD, BackupFolder.sealed(new Head(cluster, 0)));
              return folder.head();
            });
    if (!head.cluster().equals(cluster)) {
      throw ProblemException.refused(
          "%s is a backup of the cluster %s, and this is %s; name a new folder"
              .formatted(store.locate(""), head.cluster(), cluster));
    }
    return head;
  }

  /**
   * Whether the backup still ends with this writer's run, which spares a look at all the others.
   */
  private boolean isAsLeft(Head head) {
    Manifest last = written;
    return last != null
        && last.number() % RUNS_BETWEEN_CHECKS != 0
        && head.runs() == last.number()
        && holds(last)
        && folder.findRun(last.number() + 1).isEmpty();
  }

  private boolean holds(Manifest run) {
    return folder
        .content(BackupFolder.manifestOf(run.number()))
        .filter(BackupFolder.sealed(run)::equals)
        .isPresent();
  }

  /** Finds the last run, and checks that every file of its chain is there. */
  private @Nullable Manifest check(Head head, boolean alone, BackupListener listener) {
    if (!alone && store.create(BackupFolder.HEAD, BackupFolder.sealed(head))) {
      throw ProblemException.refused(
          store.locate("")
              + " is on a server that ignores If-None-Match, so two backups could overwrite each other");
    }
    Manifest last = folder.lastRun(head, store.list("").keySet()).orElse(null);
    if (last != null) {
      folder.forEachRun(
          last.base(),
          last.number(),
          run -> {
            Map<String, Long> found = requireFiles(run);
            tryToClear(() -> deleteStrays(run, found), listener);
          });
    }
    return last;
  }

  /** Lists a run's folder, and throws unless that has each of the run's files at its size. */
  private Map<String, Long> requireFiles(Manifest run) {
    String name = BackupFolder.nameOf(run.number());
    Map<String, Long> found = store.list(name);
    sizesIn(run)
        .forEach((file, size) ->
            CellFile.requireSize(store.locate(name + "/" + file), found.get(file), size));
    return found;
  }

  /** Without a lock, others' files under the new run's number may be those of a live writer. */
  private void clearFailedRuns(NewRun next, boolean alone) {
    if (alone) {
      deleteFrom(BackupFolder.UNFINISHED, _ -> true);
      deleteFrom(next.folder(), _ -> true);
    } else if (abandoned != null) {
      deleteFrom(abandoned.folder(), abandoned::wrote);
    }
  }

  /** A run that has lost a file must not count, and least of all take the place of older ones. */
  private Map<String, Long> requireUploaded(Manifest run) {
    try {
      return requireFiles(run);
    } catch (ProblemException e) {
      // The winner of a race deletes the loser's files.
      throw folder.head().runs() >= run.number() ? overtaken() : e;
    }
  }

  private void commit(Manifest run) {
    Bytes content = BackupFolder.sealed(run);
    if (!store.create(BackupFolder.manifestOf(run.number()), content) && !holds(run)) {
      throw overtaken();
    }
    Head head = folder.head();
    if (head.runs() < run.number()) {
      store.replace(BackupFolder.HEAD, BackupFolder.sealed(new Head(run.cluster(), run.number())));
    } else if (folder.run(head.runs()).oldest() > run.number()) {
      throw overtaken(); // The number was free only because another's run had been deleted.
    }
  }

  private ProblemException overtaken() {
    return ProblemException.refused(
        "another backup is writing to " + store.locate("") + ", and finished first");
  }

  private static void report(BackupSession session, Manifest run, BackupListener listener) {
    try {
      session.send(new BackupCall.RecordBackup(session.id(), run.cut()));
    } catch (RuntimeException e) {
      listener.note("The backup is good, but the cluster's status omits it: " + e.getMessage());
    }
  }

  /** Remains that cannot be deleted are no reason to take no backup. */
  private static void tryToClear(Runnable deletion, BackupListener listener) {
    try {
      deletion.run();
    } catch (ProblemException e) {
      listener.note("The remains of a failed run stay: " + e.getMessage());
    }
  }

  /** A failure counts as one, since erased rows would otherwise stay unnoticed. */
  private void tidyUpAfter(Manifest run, Map<String, Long> found, boolean oldRunsToo) {
    try {
      deleteStrays(run, found);
      if (oldRunsToo) {
        deleteRunsBefore(run.oldest());
      }
    } catch (ProblemException e) {
      throw ProblemException.unavailable(
          "the backup is good, but old files stay: " + e.getMessage());
    }
  }

  /** Deletes what failed attempts left beside a finished run. */
  private void deleteStrays(Manifest run, Map<String, Long> found) {
    Set<String> named = sizesIn(run).keySet();
    List<String> strays =
        own(found, it -> !it.equals(BackupFolder.MANIFEST) && !named.contains(it));
    if (!strays.isEmpty()) {
      store.delete(BackupFolder.nameOf(run.number()), strays);
    }
  }

  private void deleteRunsBefore(int oldest) {
    BackupSession.inParallel(
        BackupFolder.runsAmong(store.list("").keySet()).stream().filter(it -> it < oldest).toList(),
        run -> {
          deleteFrom(BackupFolder.nameOf(run), _ -> true);
          return run;
        });
  }

  private void deleteFrom(String name, Predicate<String> unwanted) {
    store.delete(name, own(store.list(name), unwanted));
  }

  private static List<String> own(Map<String, Long> found, Predicate<String> test) {
    return found.keySet().stream().filter(OWN_FILE.asMatchPredicate().and(test)).toList();
  }

  /** The files that a run's folder must have, by their own names. */
  private static Map<String, Long> sizesIn(Manifest run) {
    Map<String, Long> sizes = new HashMap<>();
    for (CellFile file : run.files()) {
      for (CellFile.Part part : file.parts()) {
        sizes.put(part.name().substring(part.name().indexOf('/') + 1), part.bytes());
      }
    }
    return sizes;
  }
}

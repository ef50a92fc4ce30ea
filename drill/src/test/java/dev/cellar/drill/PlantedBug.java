package dev.cellar.drill;

import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.tools.ToolProvider;

/**
 * A fault put into a copy of the server's source, to show that a check can fail. The server itself
 * has no switch for any of them.
 */
enum PlantedBug {
  /** Whichever replica is asked answers a strong read from its own state. */
  NO_LEASE("shard/ShardReplica", "consistency == ReadConsistency.STALE && canServe", "canServe"),
  /** The source of a move goes on taking writes after the target has copied its last. */
  NO_FENCE(
      "shard/state/ShardState", "part.status() == PartitionState.Status.FENCED &&", "false &&"),
  /** A leader answers once it has proposed a batch. */
  EARLY_ACKNOWLEDGEMENT(
      "shard/sequencer/Sequencer",
      "inFlight.incrementAndGet();",
      "inFlight.incrementAndGet(); tickets.forEach(ticket -> ticket.deliver.run());"),
  /** A node that did not learn a write's outcome says that nothing was written. */
  LOST_DOUBT(
      "error/Problem",
      "doubtful() ? this : new Problem(ErrorCode.OUTCOME_UNKNOWN,",
      "new Problem(ErrorCode.UNAVAILABLE,"),
  /** Log entries are never fsynced. */
  UNSYNCED_LOG("raft/BlockAppender", "file.force(false);", ""),
  /** A backup's files of cells are never fsynced. */
  UNSYNCED_BACKUP("backup/FolderStore", "channel.force(true);", ""),
  /** Now and then a write is acknowledged and not made. */
  LOST_WRITES(
      "shard/cells/CellDecision",
      "CellVersion cell;",
      "CellVersion cell; if (latest.isPresent() && Math.random() < 0.1) return new Outcome.Written(latest.get().version(), latest.get().position(), false);"),
  IGNORED_CONDITIONS("model/CellChange", "violation.isPresent()", "false"),
  FORGOTTEN_REQUEST_IDS("shard/cells/CellDecision", "repeat.isPresent()", "false"),
  /** The retries of an AWS SDK count as new requests. */
  IGNORED_INVOCATION_IDS("dynamo/Invocation", "given.isEmpty()", "true"),
  /** An atomic batch keeps the writes before the one that failed. */
  HALF_BATCH("shard/cells/CellDecision", "context.undo();", ""),
  /** A transaction takes a cell that another has locked. */
  IGNORED_LOCKS("shard/intents/Prepare", "obstacle.isPresent()", "false"),
  /** A strong read does not wait for a transaction that may have committed. */
  READS_PAST_LOCKS("shard/ReadView", "(lock.exclusive() && intent.prepared() <= begun)", "false"),
  /** A transaction of gets does not read its cells a second time. */
  SINGLE_READING("transaction/LockFreeRead", "stamps.equals(again(groups, time))", "true"),
  /** Each shard gives its part of a transaction a time of its own. */
  NO_COMMIT_TIME("shard/intents/Resolve", "context.shareTime(time);", ""),
  /** A shard drops an old intent even if the ledger says that it has committed. */
  BLIND_RECOVERY("transaction/IntentResolver", "committed.by(attempt)", "false"),
  /** The retry of a transaction that has committed is decided afresh. */
  FORGOTTEN_COMMITS("transaction/Commit", "earlier.isPresent()", "false"),
  FEED_SKIPS(
      "feed/ReadFeed",
      "cell -> range.contains(",
      "cell -> cell.version() % 20 != 7 && range.contains("),
  GROUP_SKIPS(
      "consumer/GroupReader",
      "QueueCells::delivered : settings::wants;",
      "QueueCells::delivered : cell -> cell.version() % 20 != 7 && settings.wants(cell);"),
  INDEXER_DROPS(
      "index/Indexer",
      "unwritten.computeIfAbsent(",
      "if (Math.random() > 0.05) unwritten.computeIfAbsent("),
  /** A strong query does not wait for the index to catch up. */
  HASTY_QUERY(
      "index/IndexHost", "through(part, request.note()) >= target.extent().lastPosition()", "true"),
  FOLLOWER_DROPS(
      "shard/store/ShardStore",
      "gather(effects,",
      "gather(leading || Math.random() > 0.002 ? effects : List.of(),"),
  /** A leaderless write is acknowledged once one replica has it. */
  SHORT_QUORUM("leaderless/coordinator/LeaderlessCells", "id(), ops, needed,", "id(), ops, 1,"),
  DROPPED_TOMBSTONES(
      "leaderless/replica/StoreTransaction",
      "Receipt receipt = entry.receipt();",
      "Receipt receipt = entry.receipt(); if (cell.deleted()) continue;"),
  /** Each leaderless replica never stores a few versions, and not the same as the others. */
  RING_DROPS(
      "leaderless/replica/StoreTransaction",
      "insert(sql, added.values()",
      "insert(sql, added.values().stream().filter(it -> (it.position() + ProcessHandle.current().pid()) % 97 != 0).toList()");

  private final String file;
  private final String sound;
  private final String faulty;

  PlantedBug(String file, String sound, String faulty) {
    this.file = file + ".java";
    this.sound = sound;
    this.faulty = faulty;
  }

  /** Compiles into {@code folder}, and gives the folder to put first on the nodes' class path. */
  static Path compile(Collection<PlantedBug> bugs, Path folder) {
    Path classes = folder.resolve("classes");
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                "-d",
                classes.toString()));
    try {
      Files.createDirectories(classes);
      Map<String, String> sources = new HashMap<>();
      for (PlantedBug bug : bugs) {
        sources.put(bug.file, bug.plantIn(sources.getOrDefault(bug.file, bug.original())));
      }
      for (var source : sources.entrySet()) {
        Path copy = folder.resolve("dev/cellar").resolve(source.getKey()).normalize();
        Files.createDirectories(copy.getParent());
        arguments.add(Files.writeString(copy, source.getValue()).toString());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new))
        != 0) {
      throw new IllegalStateException("the server does not compile with " + bugs);
    }
    return classes;
  }

  String plantIn(String source) {
    int at = source.indexOf(sound);
    if (at < 0 || at != source.lastIndexOf(sound)) {
      throw new IllegalStateException(this + " needs `" + sound + "` exactly once in " + file);
    }
    return source.replace(sound, faulty);
  }

  private String original() throws IOException {
    return Files.readString(
        Folders.project().resolve("server/src/main/java/dev/cellar").resolve(file));
  }
}

package dev.cellar.raft;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.StorageImplUtils;
import org.apache.ratis.util.SizeInBytes;

/**
 * A member's log on disk, while the member is stopped.
 *
 * <p>Invariant: a member starts only when its machine and its log together hold every entry that it
 * ever acknowledged. The file with its term and vote is never deleted.
 */
final class LogFiles {
  private final Path current;
  private final Path voteFile;

  /** Holds the index that the machine must have. It also shows that a member has run here. */
  private final Path floorFile;

  LogFiles(Path groupDirectory) {
    current = groupDirectory.resolve("current");
    voteFile = current.resolve("raft-meta");
    floorFile = groupDirectory.resolveSibling(groupDirectory.getFileName() + ".floor");
  }

  /** Has Ratis lay out its folder if that is new, and makes the result private and durable. */
  void create() throws IOException {
    Path folder = DurableFile.folderOf(current);
    DurableFile.createFolder(folder);
    try (RaftStorage storage =
        StorageImplUtils.newRaftStorage(
            folder.toFile(), SizeInBytes.ZERO, RaftStorage.StartupOption.RECOVER, null)) {
      storage.initialize();
    }
    DurableFile.makePrivate(folder);
    DurableFile.syncFolder(current);
    DurableFile.syncFolder(folder);
  }

  /** Runs {@link LogRepair}, and returns the damage that is left. */
  Optional<String> repair(AppliedIndex durable) {
    return voteIsLost() ? Optional.of(voteFile + " is missing or damaged") : repairEntries(durable);
  }

  private Optional<String> repairEntries(AppliedIndex durable) {
    try {
      return LogRepair.run(current, durable.index());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Whether the log goes on from where the machine stands, with no gap. */
  boolean continues(AppliedIndex applied) {
    List<SegmentFile> segments = segments();
    return applied.index() >= floor()
        && (segments.isEmpty() || segments.getFirst().first() <= applied.index() + 1);
  }

  boolean isEmpty() {
    return segments().isEmpty();
  }

  /**
   * Readies the log for a machine that may have got ahead of it by a copy. As in section 7 of the
   * Raft paper, the log is kept only if it holds the machine's last entry.
   */
  void alignWith(AppliedIndex applied) {
    List<SegmentFile> segments = segments();
    if (segments.isEmpty()
        || (segments.getFirst().first() <= applied.index() && !holds(segments, applied))) {
      replaceWith(applied);
    } else if (!Files.exists(floorFile)) {
      DurableFile.write(floorFile, WireCodec.encode(floor()));
    }
  }

  /** Gives up a damaged log once {@link CatchUp} allows. A lost vote goes to that leader. */
  void startAfresh(AppliedIndex durable, FastFailover.VoterState leader) {
    replaceWith(durable);
    if (voteIsLost()) {
      String vote = "term=" + leader.term() + "\nvotedFor=" + leader.node() + "\n";
      DurableFile.write(voteFile, Bytes.wrap(vote.getBytes(UTF_8)));
    }
  }

  /** From here on only the machine vouches for the entries, so a rewound one must not start. */
  private void replaceWith(AppliedIndex applied) {
    DurableFile.write(floorFile, WireCodec.encode(applied.index()));
    discard();
  }

  /** Makes Ratis start from the membership that the machine has applied. */
  void restoreConfiguration(AppliedIndex applied) {
    Path file = current.resolve("raft-meta.conf");
    try {
      if (applied.configuration().length() == 0) {
        DurableFile.delete(file);
      } else if (Files.exists(voteFile)) {
        DurableFile.write(file, applied.configuration());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Applies what the log holds beyond the machine, committed or not, up to any damage. For recovery
   * only.
   */
  void replayInto(ReplicatedState machine) {
    if (continues(machine.applied())) {
      repairEntries(machine.durable());
      alignWith(machine.applied());
      for (SegmentFile segment : segments()) {
        SegmentBytes content = segment.read();
        for (SegmentBytes.Frame frame : content.frames()) {
          if (frame.index() == machine.applied().index() + 1 && frame.index() <= segment.last()) {
            machine.apply(LogEntry.of(content.entry(frame)));
          }
        }
      }
    }
    machine.flush();
  }

  /** Deletes the entries, newest first, so that a crash leaves a log without gaps. */
  void discard() {
    if (!Files.isDirectory(current)) {
      return;
    }
    try {
      SyncMark.clear(current);
      for (SegmentFile segment : segments().reversed()) {
        DurableFile.delete(segment.path());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Counts the closed segments that the machine has applied towards the tail that is kept. */
  LogRetention retention(AppliedIndex applied, long tailBytes) throws IOException {
    LogRetention retention = new LogRetention(tailBytes);
    for (SegmentFile segment : segments()) {
      if (segment.last() <= applied.index()) {
        retention.recordSegment(segment.first(), segment.last(), Files.size(segment.path()));
      }
    }
    return retention;
  }

  private boolean voteIsLost() {
    Bytes content = DurableFile.read(voteFile).orElse(null);
    if (content == null) {
      return Files.exists(floorFile) || !isEmpty();
    }
    Properties vote = new Properties();
    try {
      vote.load(new ByteArrayInputStream(content.array()));
    } catch (IOException | IllegalArgumentException _) {
      return true;
    }
    return !vote.getProperty("term", "").matches("\\d{1,18}") || !vote.containsKey("votedFor");
  }

  private long floor() {
    return DurableFile.read(floorFile)
        .map(bytes -> WireCodec.decode(bytes, Long.class))
        .orElse(-1L);
  }

  private static boolean holds(List<SegmentFile> segments, AppliedIndex applied) {
    return segments.reversed().stream()
        .filter(segment -> segment.first() <= applied.index())
        .limit(1)
        .filter(segment -> segment.last() >= applied.index())
        .flatMap(segment -> segment.read().frames().stream())
        .anyMatch(frame -> frame.index() == applied.index() && frame.term() == applied.term());
  }

  private List<SegmentFile> segments() {
    return SegmentFile.in(current);
  }
}

package dev.cellar.raft;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.Wire;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.util.SizeInBytes;

/**
 * A member's log on disk, while the member is stopped.
 *
 * <p>Invariant: a member starts only when its machine and its log together hold every entry that it
 * ever acknowledged. The file with its term and vote is never deleted.
 */
final class LogFiles {
  private final Path current;
  private final Path floorFile;

  LogFiles(Path groupDirectory) {
    current = groupDirectory.resolve("current");
    floorFile = groupDirectory.resolveSibling(groupDirectory.getFileName() + ".floor");
  }

  /** Whether the log goes on from where the machine stands, with no gap. */
  boolean continues(Applied applied) {
    List<LogSegmentPath> segments = segments();
    return applied.index() >= floor()
        && (segments.isEmpty() || start(segments.getFirst()) <= applied.index() + 1);
  }

  boolean isEmpty() {
    return segments().isEmpty();
  }

  /**
   * Readies the log for a machine that may have got ahead of it by a copy. As in section 7 of the
   * Raft paper, the log is kept only if it holds the machine's last entry.
   */
  void alignWith(Applied applied) {
    List<LogSegmentPath> segments = segments();
    if (!segments.isEmpty()
        && (start(segments.getFirst()) > applied.index() || holds(segments, applied))) {
      return;
    }
    if (applied.index() >= 0) {
      // From here on only the machine vouches for these entries, so a rewound one must not start.
      DurableFile.write(floorFile, Wire.encode(applied.index()));
    }
    discard();
  }

  /** Makes Ratis start from the membership that the machine has applied. */
  void restoreConfiguration(Applied applied) {
    Path file = current.resolve("raft-meta.conf");
    try {
      if (applied.configuration().length() == 0) {
        Files.deleteIfExists(file);
      } else if (Files.exists(current.resolve("raft-meta"))) {
        DurableFile.write(file, applied.configuration());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Applies all that the log holds beyond the machine, committed or not. For recovery only. */
  void replayInto(Machine machine) {
    if (continues(machine.applied())) {
      alignWith(machine.applied());
      for (LogSegmentPath segment : segments()) {
        read(
            segment,
            entry -> {
              if (entry.getIndex() == machine.applied().index() + 1) {
                machine.apply(Entry.of(entry));
              }
            });
      }
    }
    machine.flush();
  }

  /** Deletes the entries, newest first, so that a crash leaves a log without gaps. */
  void discard() {
    try {
      for (LogSegmentPath segment : segments().reversed()) {
        Files.delete(segment.getPath());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private long floor() {
    return DurableFile.read(floorFile).map(bytes -> Wire.decode(bytes, Long.class)).orElse(-1L);
  }

  private static boolean holds(List<LogSegmentPath> segments, Applied applied) {
    AtomicBoolean found = new AtomicBoolean();
    read(
        segments.stream().filter(segment -> start(segment) <= applied.index()).toList().getLast(),
        entry -> {
          if (entry.getIndex() == applied.index() && entry.getTerm() == applied.term()) {
            found.set(true);
          }
        });
    return found.get();
  }

  private static void read(LogSegmentPath segment, Consumer<LogEntryProto> consumer) {
    try {
      LogSegment.readSegmentFile(
          segment.getPath().toFile(),
          segment.getStartEnd(),
          SizeInBytes.valueOf(Member.MAX_ENTRY_BYTES),
          RaftServerConfigKeys.Log.CorruptionPolicy.EXCEPTION,
          null,
          consumer);
    } catch (IOException e) {
      throw CellarException.unavailable(
          "cannot read the Raft log " + segment.getPath() + ": " + e.getMessage());
    }
  }

  /** Segments are named log_FIRST-LAST, or log_inprogress_FIRST. */
  private static long start(LogSegmentPath segment) {
    return Long.parseLong(
        segment.getPath().getFileName().toString().replaceAll("^\\D+|-\\d+$", ""));
  }

  private List<LogSegmentPath> segments() {
    if (!Files.isDirectory(current)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(current)) {
      return files
          .map(LogSegmentPath::matchLogSegment)
          .filter(Objects::nonNull)
          .sorted(Comparator.comparing(LogSegmentPath::getStartEnd))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

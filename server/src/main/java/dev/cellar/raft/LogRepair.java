package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.raft.SegmentBytes.Frame;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Mends a stopped member's log where that loses nothing. A torn write was never acknowledged, so it
 * is cut off. Damage among entries that the machine holds goes as it would in a purge.
 */
public final class LogRepair {
  private static final Logger LOG = LoggerFactory.getLogger(LogRepair.class);

  private LogRepair() {}

  /**
   * Returns the damage that is left, in words. A crash at any step leaves a log that the next call
   * judges alike.
   *
   * @param applied the last index that the machine has made durable
   */
  public static Optional<String> run(Path folder, long applied) throws IOException {
    List<SegmentFile> segments = SegmentFile.in(folder);
    SyncMark.Synced synced = SyncMark.read(folder);
    for (int i = 0; i < segments.size(); i++) {
      SegmentFile segment = segments.get(i);
      SegmentBytes content = segment.read();
      SegmentFile next = i + 1 < segments.size() ? segments.get(i + 1) : null;
      if (next == null && segment.isOpen()) {
        SegmentBytes.Ending ending = content.ending(synced.lengthOf(segment), applied);
        if (ending == SegmentBytes.Ending.TORN) {
          SyncMark.clear(folder);
          cut(segment.path(), content.wholeLength());
        }
        if (ending != SegmentBytes.Ending.DAMAGED) {
          break;
        }
      } else if (content.reaches(segment.last())
          && (next == null || next.first() == segment.last() + 1)) {
        continue;
      }
      Optional<Frame> resumption = resumption(segment, content, synced.lengthOf(segment), applied);
      if (next != null && next.first() <= applied) {
        purge(segments.subList(0, i + 1));
      } else if (resumption.isPresent()) {
        SegmentFile rest = segment.from(applied);
        if (segment.isOpen()) {
          SyncMark.clear(folder);
        }
        DurableFile.write(rest.path(), Bytes.wrap(content.from(resumption.get())));
        purge(segments.subList(0, i + 1));
        return run(folder, applied);
      } else {
        return Optional.of(
            content.reaches(segment.last())
                ? "the entries after " + segment.path() + " are missing"
                : segment.path() + " is damaged from byte " + content.wholeLength());
      }
    }
    boolean lastIsMissing =
        synced.length() > SegmentBytes.EMPTY_LENGTH
            && segments.stream().noneMatch(segment -> segment.first() >= synced.first());
    return lastIsMissing
        ? Optional.of("the entries from %d on are missing in %s".formatted(synced.first(), folder))
        : Optional.empty();
  }

  /**
   * The machine's last entry, if it lies whole beyond the damage and all is whole from there on.
   * Keeping that one lets {@link LogFiles#alignWith} check that the log is the machine's own.
   */
  private static Optional<Frame> resumption(
      SegmentFile segment, SegmentBytes content, long synced, long applied) {
    return content.frames().stream()
        .filter(frame -> frame.index() == applied && applied > segment.first())
        .filter(frame -> {
          SegmentBytes rest = new SegmentBytes(content.from(frame), applied);
          int removed = frame.from() - rest.frames().getFirst().from();
          return segment.isOpen()
              ? rest.ending(synced - removed, applied) != SegmentBytes.Ending.DAMAGED
              : !content.reaches(segment.last()) && rest.reaches(segment.last());
        })
        .findFirst();
  }

  private static void purge(List<SegmentFile> segments) throws IOException {
    LOG.warn(
        "the Raft log is broken at {}, among entries that are applied already; purging those",
        segments.getLast().path());
    for (SegmentFile segment : segments) {
      DurableFile.delete(segment.path());
    }
  }

  private static void cut(Path segment, int length) throws IOException {
    LOG.info("cutting an unfinished write off {} at byte {}", segment, length);
    if (length == 0) {
      DurableFile.delete(segment);
      return;
    }
    try (FileChannel file = DurableFile.open(segment, WRITE)) {
      file.truncate(length).force(true);
    }
  }
}

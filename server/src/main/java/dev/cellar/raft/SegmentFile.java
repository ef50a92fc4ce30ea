package dev.cellar.raft;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One file of Ratis's log, as its name describes it.
 *
 * @param last the index of its last entry, or {@link Long#MAX_VALUE} while it is open
 */
public record SegmentFile(Path path, long first, long last) {
  private static final String OPEN = "log_inprogress_";
  private static final Pattern NAME = Pattern.compile("log_(\\d+)-(\\d+)|" + OPEN + "(\\d+)");

  /** Oldest first. */
  public static List<SegmentFile> in(Path folder) {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .flatMap(file -> of(file).stream())
          .sorted(Comparator.comparingLong(SegmentFile::first).thenComparingLong(SegmentFile::last))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean isOpen() {
    return last == Long.MAX_VALUE;
  }

  /** The same segment without its entries before an index. */
  SegmentFile from(long index) {
    String name = isOpen() ? OPEN + index : "log_" + index + "-" + last;
    return new SegmentFile(path.resolveSibling(name), index, last);
  }

  public SegmentBytes read() {
    try {
      return new SegmentBytes(Files.readAllBytes(path), first);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Optional<SegmentFile> of(Path file) {
    Matcher name = NAME.matcher(file.getFileName().toString());
    if (!name.matches()) {
      return Optional.empty();
    }
    return Optional.of(
        name.group(3) == null
            ? new SegmentFile(file, Long.parseLong(name.group(1)), Long.parseLong(name.group(2)))
            : new SegmentFile(file, Long.parseLong(name.group(3)), Long.MAX_VALUE));
  }
}

package dev.cellar.backup;

import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** Writes a segment's two files, so that a restore can find its erasures without reading it all. */
final class SegmentWriter implements AutoCloseable {
  private final CellFile.Writer cells;
  private final CellFile.Writer erasures;

  SegmentWriter(FolderWriter folder) throws IOException {
    cells = folder.newFile("cells");
    try {
      erasures = folder.newFile("erasures");
    } catch (IOException e) {
      cells.close();
      throw e;
    }
  }

  void add(List<CellVersion> page, Predicate<CellVersion> isErasure) throws IOException {
    cells.add(page.stream().filter(isErasure.negate()).toList());
    erasures.add(page.stream().filter(isErasure).toList());
  }

  Manifest.Segment finish(
      TokenRange range,
      Manifest.Start start,
      long through,
      BackupCall.Losses losses,
      long hidingThrough)
      throws IOException {
    return new Manifest.Segment(
        range, start, through, losses, hidingThrough, cells.finish(), erasures.finish());
  }

  @Override
  public void close() throws IOException {
    try (erasures) {
      cells.close();
    }
  }
}

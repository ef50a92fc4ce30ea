package org.apache.ratis.util;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FilterOutputStream;
import java.io.IOException;

/**
 * Takes the place of the class of this name in Ratis 3.3, by coming before it on the class path.
 *
 * <p>Ratis stores a member's term and vote through it. Its own renames the temporary file over the
 * real one even after a write has failed, so a full disk leaves an empty file and a member that can
 * never start again. Ratis has no setting or hook for that file.
 */
public final class AtomicFileOutputStream extends FilterOutputStream {
  private final File file;
  private boolean closed;

  public AtomicFileOutputStream(File file) {
    super(new ByteArrayOutputStream());
    this.file = file;
  }

  /**
   * Ratis's class lacks this method, so calling it fails where the class path is in the wrong
   * order.
   */
  public static void requireCellars() {}

  public static File getTemporaryFile(File file) {
    return new File(file.getPath() + DurableFile.TEMPORARY);
  }

  @Override
  public void close() throws IOException {
    if (closed) {
      return;
    }
    closed = true;
    try {
      DurableFile.write(file.toPath(), Bytes.wrap(((ByteArrayOutputStream) out).toByteArray()));
    } catch (ProblemException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}

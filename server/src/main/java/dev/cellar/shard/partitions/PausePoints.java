package dev.cellar.shard.partitions;

import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.DurableFile;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Lets tests hold a move at a named step while they kill something. With the system property {@code
 * cellar.pauseDir} set, a thread that reaches STEP while that folder has a file STEP writes a file
 * STEP.reached and waits until the first is deleted.
 */
public final class PausePoints {
  private PausePoints() {}

  public static void reach(String step) {
    String folder = System.getProperty("cellar.pauseDir");
    if (folder != null && Files.exists(Path.of(folder, step))) {
      DurableFile.write(Path.of(folder, step + ".reached"), Bytes.EMPTY);
      while (Files.exists(Path.of(folder, step))) {
        Deadline.inMillis(20).pause(20);
      }
    }
  }
}

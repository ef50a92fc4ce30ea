package dev.cellar.testkit;

import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.DurableFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The faults that a test asks its nodes to act out. They are files in one folder, so that they
 * reach nodes in other processes, and those that start later.
 */
public record Faults(Path folder) {
  /** The points at which a move can be held, in order. */
  public enum MoveStep {
    /** The source has begun, and the target has yet to hear. */
    BEGUN,
    /** The target has some of the partition. It takes one that is larger than a page. */
    COPYING,
    /** The target has caught up, and the source still takes writes. */
    STAGED,
    /** The source has committed its fence. */
    FENCED,
    /** The target owns the partition, and the source has yet to hear. */
    TAKEN,
    /** The source has let go, and the orchestrator has yet to hear. */
    RELEASED,
    /** The orchestrator is about to change the map. */
    PUBLISHING,
    /** The map names the target, and the move has yet to be ended. */
    PUBLISHED
  }

  public Faults() {
    this(Folders.temporary("faults"));
  }

  /**
   * Cuts these nodes off from the others. Calls and replies that would cross vanish, with no error.
   * Raft's own connections are not affected.
   */
  public void split(List<String> side) {
    DurableFile.write(folder.resolve("split"), Bytes.utf8(String.join("\n", side)));
  }

  public void heal() {
    split(List.of());
  }

  /** Holds every move that comes to this step, until {@link #resume}. */
  public void hold(MoveStep step) {
    Folders.delete(reachedFile(step));
    DurableFile.write(holdFile(step), Bytes.EMPTY);
  }

  /** Whether a move has come to the step since it was held. */
  public boolean reached(MoveStep step) {
    return Files.exists(reachedFile(step));
  }

  public void resume(MoveStep step) {
    Folders.delete(holdFile(step));
  }

  boolean separates(String one, String other) {
    List<String> side =
        DurableFile.read(folder.resolve("split")).orElse(Bytes.EMPTY).text().lines().toList();
    return side.contains(one) != side.contains(other);
  }

  boolean holds(MoveStep step) {
    return Files.exists(holdFile(step));
  }

  /** A node's thread has come to a step, and waits here while that is held. */
  void pass(MoveStep step) {
    if (holds(step)) {
      DurableFile.write(reachedFile(step), Bytes.EMPTY);
      while (holds(step)) {
        Deadline.inMillis(20).pause(20);
      }
    }
  }

  private Path holdFile(MoveStep step) {
    return folder.resolve(step.name());
  }

  private Path reachedFile(MoveStep step) {
    return folder.resolve(step + ".reached");
  }
}

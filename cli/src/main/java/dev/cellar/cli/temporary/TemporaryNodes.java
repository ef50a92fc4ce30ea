package dev.cellar.cli.temporary;

import dev.cellar.cli.CommandException;
import dev.cellar.node.TemporaryNode;
import dev.cellar.util.FileErrors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * A process's temporary nodes, by URL. Closing waits for a start that is under way, and then
 * deletes all that they wrote.
 */
public final class TemporaryNodes implements AutoCloseable {
  private static final int MAX_STOPPING = 8;

  private final Semaphore stopping = new Semaphore(MAX_STOPPING);
  private final Map<String, TemporaryNode> running = new HashMap<>();
  private @Nullable ScratchFolder folder;
  private boolean closed;

  /** Writes nothing before the first start, so that its caller can first see to the closing. */
  public TemporaryNodes() {}

  /** Keeps the nodes in a new folder that another process has made for this one. */
  TemporaryNodes(Path given) throws IOException {
    folder = new ScratchFolder(given);
  }

  /** Returns a node that is ready, on a free port if {@code listen} is null. */
  public synchronized TemporaryNode start(@Nullable String listen) {
    if (closed) {
      throw new CommandException("interrupted");
    }
    TemporaryNode node = TemporaryNode.start(folder().path(), listen);
    running.put(node.url(), node);
    return node;
  }

  /** Stops it in the background, so that the next test need not wait. */
  synchronized void stop(String url) {
    TemporaryNode node = running.remove(url);
    if (node != null) {
      stopping.acquireUninterruptibly();
      Thread.ofPlatform()
          .name("stopping " + url)
          .start(() -> {
            try {
              node.close();
            } finally {
              stopping.release();
            }
          });
    }
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    try (var _ = folder) {
      List.copyOf(running.keySet()).forEach(this::stop);
      stopping.acquireUninterruptibly(MAX_STOPPING);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private ScratchFolder folder() {
    try {
      if (folder == null) {
        folder = ScratchFolder.create();
      }
      return folder;
    } catch (IOException e) {
      throw new CommandException(
          "cannot make a folder in %s: %s"
              .formatted(System.getProperty("java.io.tmpdir"), FileErrors.reason(e)));
    }
  }
}

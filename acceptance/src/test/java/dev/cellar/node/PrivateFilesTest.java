package dev.cellar.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The data folder exists with mode 0755, as a mount point does. */
class PrivateFilesTest {
  @Test
  void allInsideIsPrivateAndWhatWasLeftOpenBecomesSo() throws IOException {
    try (LocalCluster cluster = new LocalCluster()) {
      String node = cluster.add(PrivateFilesTest::mounted);
      Path data = cluster.options(node).data();
      write(cluster);
      assertPrivate(data);

      cluster.stop(node);
      for (Path path : inside(data)) {
        String mode = Files.isDirectory(path) ? "rwxr-xr-x" : "rw-r--r--";
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(mode));
      }
      cluster.start(node);
      cluster.awaitHealthy(1);
      assertPrivate(data);
      assertThat(mode(data)).isEqualTo("rwxr-xr-x");
    }
  }

  private static NodeOptions mounted(NodeOptions options) {
    try {
      Files.setPosixFilePermissions(
          Files.createDirectories(options.data()), PosixFilePermissions.fromString("rwxr-xr-x"));
      return options;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void write(LocalCluster cluster) {
    cluster.settings("{\"replication\":1,\"reserve\":0}");
    cluster.awaitHealthy(1);
    cluster.create("d", "{}");
    cluster.http().put(Http.cell("d", "r", "c"), "1").ok();
  }

  private static void assertPrivate(Path data) throws IOException {
    List<Path> paths = inside(data);
    assertThat(paths)
        .map(path -> path.getFileName().toString())
        .contains("cellar.db", "cellar.db-wal", "identity", "raft-meta", "in_use.lock")
        .anyMatch(name -> name.startsWith("log_inprogress"));
    for (Path path : paths) {
      try {
        assertThat(mode(path))
            .as("%s", path)
            .isEqualTo(Files.isDirectory(path) ? "rwx------" : "rw-------");
      } catch (NoSuchFileException _) {
        // The running node has renamed it.
      }
    }
  }

  private static List<Path> inside(Path data) throws IOException {
    try (Stream<Path> paths = Files.walk(data)) {
      return paths.skip(1).toList();
    }
  }

  private static String mode(Path path) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }
}

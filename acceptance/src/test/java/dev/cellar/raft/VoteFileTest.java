package dev.cellar.raft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.RaftStorageMetadata;
import org.apache.ratis.server.storage.StorageImplUtils;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.Test;

class VoteFileTest {
  private static final int DISK_BYTES = 64 << 10;

  /** The small disk exists only in the child's own mount namespace. */
  @Test
  void aFullDiskLeavesTheLastVoteInPlace() {
    String printed =
        ChildProcess.run(
            List.of(
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-ec",
                "mount -t tmpfs -o size=$1 disk \"$2\"; \"$3/bin/java\" -cp \"$4\" $5 \"$2\"",
                "sh",
                "" + DISK_BYTES,
                Folders.temporary("disk").toString(),
                System.getProperty("java.home"),
                System.getProperty("java.class.path"),
                VoteFileTest.class.getName()));
    assertThat(printed).contains("voted for n1 in term 5");
  }

  public static void main(String[] arguments) throws IOException {
    Path disk = Path.of(arguments[0]);
    try (RaftStorage storage = open(disk)) {
      storage.getMetadataFile().persist(vote(5, "n1"));
      assertThatIOException()
          .isThrownBy(() -> Files.write(disk.resolve("filler"), new byte[DISK_BYTES]));
      assertThatIOException().isThrownBy(() -> storage.getMetadataFile().persist(vote(6, "n2")));
    }
    Files.delete(disk.resolve("filler"));
    try (RaftStorage storage = open(disk)) {
      RaftStorageMetadata kept = storage.getMetadataFile().getMetadata();
      System.out.println("voted for " + kept.getVotedFor() + " in term " + kept.getTerm());
    }
  }

  private static RaftStorageMetadata vote(long term, String node) {
    return RaftStorageMetadata.valueOf(term, RaftPeerId.valueOf(node));
  }

  private static RaftStorage open(Path disk) throws IOException {
    RaftStorage storage =
        StorageImplUtils.newRaftStorage(
            disk.resolve("group").toFile(),
            SizeInBytes.ZERO,
            RaftStorage.StartupOption.RECOVER,
            null);
    storage.initialize();
    return storage;
  }
}

package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BlockAppenderTest {
  private static final int LARGEST = 200_000;

  private final ByteBuffer memory =
      ByteBuffer.allocateDirect(LARGEST + BlockAppender.BUFFER_OVERHEAD);

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theFileHoldsWhatWasSyncedAndThenOnlyZeros(boolean direct) throws IOException {
    Random random = new Random(5);
    Path file = folder.resolve("log");
    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    for (int opening = 0; opening < 8; opening++) {
      try (BlockAppender appender = open(file, direct, true)) {
        for (int sync = 0; sync < 10; sync++) {
          for (int writes = 1 + random.nextInt(3); writes > 0; writes--) {
            byte[] bytes = new byte[size(random, expected.size())];
            random.nextBytes(bytes);
            appender.reserve(bytes.length).put(bytes);
            expected.write(bytes);
          }
          assertThat(appender.end()).isEqualTo(expected.size());
          appender.sync();
          byte[] found = Files.readAllBytes(file);
          assertThat(appender.length()).isEqualTo(expected.size()).isLessThan(found.length + 1L);
          assertThat(Arrays.mismatch(found, Arrays.copyOf(expected.toByteArray(), found.length)))
              .isEqualTo(-1);
        }
      }
      assertThat(Arrays.mismatch(Files.readAllBytes(file), expected.toByteArray())).isEqualTo(-1);
    }
  }

  @Test
  void aFileThatIsNotAppendedToStartsEmpty() throws IOException {
    Path file = Files.writeString(folder.resolve("log"), "left over");
    try (BlockAppender appender = open(file, true, false)) {
      appender.reserve(1).put((byte) 'x');
      appender.sync();
      assertThat(Files.readAllBytes(file)).startsWith('x', 0, 0);
    }
    assertThat(file).hasContent("x");
  }

  @Test
  void smallWritesRarelyChangeTheFilesSize() throws IOException {
    Path file = folder.resolve("log");
    try (BlockAppender appender = open(file, true, false)) {
      appender.reserve(1).put((byte) 1);
      appender.sync();
      long size = Files.size(file);
      for (int i = 0; i < 20; i++) {
        appender.reserve(5000).put(new byte[5000]);
        appender.sync();
      }
      assertThat(file).hasSize(size);
    }
  }

  private BlockAppender open(Path file, boolean direct, boolean append) throws IOException {
    return direct
        ? BlockAppender.open(file, append, memory)
        : BlockAppender.open(
            FileChannel.open(file, CREATE, READ, WRITE), append, memory.alignedSlice(4096));
  }

  private static int size(Random random, int soFar) {
    return switch (random.nextInt(8)) {
      case 0 -> LARGEST;
      case 1 -> 4096 - soFar % 4096;
      case 2 -> 4095 + random.nextInt(3);
      case 3 -> 1 + random.nextInt(60_000);
      default -> 1 + random.nextInt(600);
    };
  }
}

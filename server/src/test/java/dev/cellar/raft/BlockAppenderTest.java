package dev.cellar.raft;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.cellar.raft.HookedChannel.Hook;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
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
            add(appender, bytes);
            expected.write(bytes);
          }
          assertThat(appender.length()).isEqualTo(expected.size());
          assertThat(appender.sync()).isEqualTo(expected.size());
          byte[] found = Files.readAllBytes(file);
          assertThat(found.length).isGreaterThanOrEqualTo(expected.size());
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
      add(appender, new byte[] {'x'});
      appender.sync();
      assertThat(Files.readAllBytes(file)).startsWith('x', 0, 0);
    }
    assertThat(file).hasContent("x");
  }

  @Test
  void smallWritesRarelyChangeTheFilesSize() throws IOException {
    Path file = folder.resolve("log");
    try (BlockAppender appender = open(file, true, false)) {
      add(appender, new byte[1]);
      appender.sync();
      long size = Files.size(file);
      for (int i = 0; i < 20; i++) {
        add(appender, new byte[5000]);
        appender.sync();
      }
      assertThat(file).hasSize(size);
    }
  }

  @Test
  void aWriteThatFailedOrWasCutShortCanBeRepeated() throws IOException {
    Random random = new Random(6);
    Path file = folder.resolve("log");
    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    int failures = 0;
    Hook flaky =
        blocks -> {
          if (random.nextInt(4) == 0) {
            throw new IOException("the disk is full");
          }
          return random.nextBoolean() ? blocks.remaining() : 1 + random.nextInt(blocks.remaining());
        };
    try (BlockAppender appender = open(file, flaky)) {
      for (int i = 0; i < 100; i++) {
        byte[] bytes = new byte[size(random, expected.size())];
        random.nextBytes(bytes);
        add(appender, bytes);
        expected.write(bytes);
        while (catchThrowable(appender::sync) != null) {
          failures++;
        }
      }
    }
    assertThat(failures).isPositive();
    assertThat(Arrays.mismatch(Files.readAllBytes(file), expected.toByteArray())).isEqualTo(-1);
  }

  @Test
  void aSecondThreadWaitsForAStalledWriteAndNothingFollowsAClose() throws Exception {
    Path file = folder.resolve("log");
    byte[] bytes = new byte[LARGEST];
    new Random(7).nextBytes(bytes);
    Semaphore disk = new Semaphore(0);
    BlockAppender appender =
        open(
            file,
            blocks -> {
              disk.acquireUninterruptibly();
              return blocks.remaining();
            });
    add(appender, bytes);
    FutureTask<Long> first = new FutureTask<>(appender::sync);
    FutureTask<Long> second = new FutureTask<>(appender::sync);
    Thread.ofPlatform().start(first);
    await().until(disk::hasQueuedThreads);
    Thread closer = Thread.ofPlatform().start(second);
    await().until(() -> closer.getState() != Thread.State.RUNNABLE);
    disk.release();
    assertThat(first.get()).isEqualTo(LARGEST);
    disk.release(2);
    assertThat(second.get()).isEqualTo(LARGEST);
    appender.close();

    assertThat(Arrays.mismatch(Files.readAllBytes(file), bytes)).isEqualTo(-1);
    assertThatThrownBy(() -> add(appender, bytes)).isInstanceOf(ClosedChannelException.class);
    assertThatThrownBy(appender::sync).isInstanceOf(ClosedChannelException.class);
  }

  private static void add(BlockAppender appender, byte[] bytes) throws IOException {
    appender.add(bytes.length, buffer -> buffer.put(bytes));
  }

  private BlockAppender open(Path file, Hook hook) throws IOException {
    return BlockAppender.open(
        new HookedChannel(FileChannel.open(file, CREATE, READ, WRITE), hook),
        false,
        memory.alignedSlice(4096));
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

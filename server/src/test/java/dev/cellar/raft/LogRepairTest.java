package dev.cellar.raft;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.TempFolders;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys.Log.CorruptionPolicy;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogOutputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.Test;

/** Ratis writes each log here, and must be able to read what the repair leaves. */
class LogRepairTest {
  private static final int ENTRIES = 12;
  private static final int ROUNDS = 150;

  private final Path folder = TempFolders.create("log");
  private final Path open = folder.resolve("log_inprogress_0");
  private final Random random = new Random(2);

  @Test
  void aWriteThatEndsAtAnyByteIsCutOff() throws IOException {
    byte[] whole = write(open, 0, 4, 60);
    List<Integer> ends = ends(whole);
    for (int length = 0; length <= whole.length; length++) {
      int cut = length;
      int kept = (int) ends.stream().filter(end -> end <= cut).count();
      long synced = kept == 0 ? 0 : ends.get(kept - 1);
      for (int padding : new int[] {0, 2000}) {
        byte[] torn = Arrays.copyOf(Arrays.copyOf(whole, cut), cut + padding);
        place(torn, random.nextBoolean() ? synced : 0);

        assertThat(repair(-1)).as("cut at %d, then %d zeros", cut, padding).isEmpty();
        assertThat(indexes()).isEqualTo(upTo(intact(whole, torn)));
      }
    }
  }

  @Test
  void anyUnsyncedPagesMayBeLostInAPowerCut() throws IOException {
    byte[] whole = write(open, 0, ENTRIES, 6000);
    for (int round = 0; round < ROUNDS; round++) {
      int acknowledged = 1 + random.nextInt(ENTRIES - 1);
      int synced = ends(whole).get(acknowledged - 1);
      int page = random.nextBoolean() ? 512 : 4096;
      byte[] torn = Arrays.copyOf(whole, whole.length + page);
      for (int start = synced / page * page; start < whole.length; start += page) {
        if (random.nextInt(3) == 0) {
          Arrays.fill(torn, Math.max(start, synced), start + page, (byte) 0);
        }
      }
      // The mark is not synced, so it may be an older one.
      place(torn, random.nextInt(4) == 0 ? 0 : ends(whole).get(random.nextInt(acknowledged)));

      assertThat(repair(random.nextInt(acknowledged + 1) - 1)).as("round %d", round).isEmpty();
      assertThat(indexes()).isEqualTo(upTo(intact(whole, torn)));
    }
  }

  @Test
  void aFlippedBitIsNeverCutOff() throws IOException {
    byte[] whole = write(open, 0, ENTRIES, 300);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] damaged = Arrays.copyOf(whole, whole.length + 1000);
      int at = random.nextInt(whole.length);
      damaged[at] ^= (byte) (1 << random.nextInt(8));
      boolean inLast = at >= ends(whole).get(ENTRIES - 2);
      place(damaged, inLast || random.nextBoolean() ? whole.length : 0);

      assertThat(repair(-1)).as("byte %d", at).isPresent();
      assertThat(open).hasBinaryContent(damaged);
    }
  }

  @Test
  void zerosInWhatWasSyncedAreDamage() throws IOException {
    byte[] whole = write(open, 0, ENTRIES, 6000);
    List<Integer> ends = ends(whole);
    for (int round = 0; round < ROUNDS; round++) {
      byte[] damaged = whole.clone();
      int from = random.nextBoolean() ? ends.get(round % 11) : random.nextInt(whole.length - 4);
      int to = random.nextBoolean() ? whole.length : Math.min(whole.length, from + 4096);
      Arrays.fill(damaged, from, to, (byte) 0);
      place(damaged, whole.length);

      assertThat(repair(-1)).as("zeros from %d to %d", from, to).isPresent();
      assertThat(open).hasBinaryContent(damaged);
    }
  }

  @Test
  void damageThatTheMachineHasPassedIsPurged() throws IOException {
    Path old = folder.resolve("log_0-9");
    Path last = folder.resolve("log_inprogress_10");
    close(0, 10);
    write(last, 10, 10, 300);
    flipEntry(old, 4);

    assertThat(repair(3)).get().asString().contains("log_0-9 is damaged");
    assertThat(repair(6)).isEmpty();
    assertThat(indexes()).isEqualTo(LongStream.range(6, 20).boxed().toList());

    flipEntry(last, 3);
    assertThat(repair(12)).isPresent();
    assertThat(repair(15)).isEmpty();
    assertThat(indexes()).containsExactly(15L, 16L, 17L, 18L, 19L);
  }

  @Test
  void aMissingSegmentIsDamageUnlessTheMachineHasPassedIt() throws IOException {
    Path last = folder.resolve("log_inprogress_20");
    close(0, 10);
    write(last, 20, 2, 300);

    assertThat(repair(9)).get().asString().contains("are missing");
    assertThat(repair(20)).isEmpty();
    assertThat(indexes()).containsExactly(20L, 21L);

    Files.delete(last);
    assertThat(repair(20)).get().asString().contains("from 20 on are missing");
  }

  @Test
  void aClosedSegmentIsNeverTakenForTorn() throws IOException {
    Path closed = close(0, 10);
    byte[] whole = Files.readAllBytes(closed);
    Files.write(closed, Arrays.copyOf(whole, whole.length - 20));

    assertThat(repair(3)).isPresent();
  }

  /** Ratis cuts entries off a segment and then renames it, and syncs only the new name. */
  @Test
  void whatLiesBeyondAClosedSegmentsLastEntryDoesNotCount() throws IOException {
    Path cut = Files.move(close(0, 10), folder.resolve("log_0-5"));
    flipEntry(cut, 6);
    write(folder.resolve("log_inprogress_6"), 6, 2, 300);

    assertThat(repair(3)).isEmpty();
    assertThat(indexes()).isEqualTo(upTo(8));
  }

  @Test
  void onlyAnEntryMadeAfterTheQuestionShowsThatAVoterHasCaughtUp() {
    var leader = new FastFailover.VoterState("n1", 3, 100, false);

    assertThat(CatchUp.passed(leader, new AppliedIndex(3, 101, Bytes.EMPTY))).isTrue();
    assertThat(CatchUp.passed(leader, new AppliedIndex(3, 100, Bytes.EMPTY))).isFalse();
    assertThat(CatchUp.passed(leader, new AppliedIndex(4, 101, Bytes.EMPTY))).isFalse();
  }

  private Optional<String> repair(long applied) throws IOException {
    return LogRepair.run(folder, applied);
  }

  private byte[] write(Path file, long first, int count, int maxBytes) throws IOException {
    try (var out =
        new SegmentedRaftLogOutputStream(
            file.toFile(), false, 1 << 20, 4096, ByteBuffer.allocateDirect(1 << 16))) {
      for (long index = first; index < first + count; index++) {
        byte[] data = new byte[1 + random.nextInt(maxBytes)];
        random.nextBytes(data);
        out.write(
            LogEntryProto.newBuilder()
                .setTerm(1)
                .setIndex(index)
                .setStateMachineLogEntry(
                    StateMachineLogEntryProto.newBuilder().setLogData(ByteString.copyFrom(data)))
                .build());
      }
    }
    return Files.readAllBytes(file);
  }

  private Path close(long first, int count) throws IOException {
    Path file = folder.resolve("log_inprogress_" + first);
    write(file, first, count, 300);
    return Files.move(file, folder.resolve("log_%d-%d".formatted(first, first + count - 1)));
  }

  private void place(byte[] segment, long synced) throws IOException {
    Files.write(open, segment);
    Files.deleteIfExists(folder.resolve("synced"));
    SyncMark.create(open, synced).close();
  }

  private static void flipEntry(Path file, int number) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    bytes[SegmentFile.of(file).orElseThrow().read().frames().get(number).to() - 6] ^= 1;
    Files.write(file, bytes);
  }

  /** What Ratis's own reader finds. */
  private List<Long> indexes() throws IOException {
    List<Long> found = new ArrayList<>();
    for (SegmentFile segment : SegmentFile.in(folder)) {
      LogSegment.readSegmentFile(
          segment.path().toFile(),
          LogSegmentPath.matchLogSegment(segment.path()).getStartEnd(),
          SizeInBytes.valueOf(1 << 20),
          CorruptionPolicy.EXCEPTION,
          null,
          entry -> found.add(entry.getIndex()));
    }
    return found;
  }

  private static List<Integer> ends(byte[] whole) {
    return new SegmentBytes(whole, 0).frames().stream().map(SegmentBytes.Frame::to).toList();
  }

  /** How many entries lie before the first byte that differs. */
  private static long intact(byte[] whole, byte[] torn) {
    int differs = Arrays.mismatch(whole, torn);
    return ends(whole).stream().filter(end -> differs < 0 || end <= differs).count();
  }

  private static List<Long> upTo(long count) {
    return LongStream.range(0, count).boxed().toList();
  }
}

package dev.cellar.shard.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.Lifetime.Source;
import dev.cellar.model.RequestId.Lifetime;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchCodecTest {
  private final Random random = new Random(8);

  @Test
  void anyBatchComesBackTheSame() {
    for (int run = 0; run < 500; run++) {
      EffectBatch batch =
          new EffectBatch(
              new EffectBatch.Id(random.nextLong(), random.nextLong()),
              new EffectBatch.Id(random.nextLong(), random.nextLong()),
              random.nextLong(),
              Stream.generate(this::effect).limit(random.nextInt(6)).toList());
      assertThat(BatchCodec.decode(ByteBuffer.wrap(BatchCodec.encode(batch).array())))
          .isEqualTo(batch);
    }
  }

  @Test
  void theRecordOfAWriteLeavesOutWhatItsVersionSays() {
    CellKey key = new CellKey(bytes(8), bytes(20), Bytes.utf8("BASE"));
    long clock = 1_800_000_000_000_000L;
    CellVersion cell =
        new CellVersion(key, 7, 3, clock - 5, clock - 5, 0, 0, Source.ofCode(0), 300, bytes(300));
    Bytes digest = bytes(16);
    RequestRecord own = new RequestRecord(digest, Lifetime.DAY, key.token(), 3, clock - 5, 7, -1);
    List<RequestRecord> others =
        List.of(
            new RequestRecord(digest, Lifetime.DAY, bytes(8), 3, clock - 5, 7, -1),
            new RequestRecord(digest, Lifetime.DAY, key.token(), 4, clock - 5, 7, -1),
            new RequestRecord(digest, Lifetime.DAY, key.token(), 3, clock - 4, 7, -1),
            new RequestRecord(digest, Lifetime.DAY, key.token(), 3, clock - 5, 0, -1));

    int brief = lengthOfRoundTrip(clock, cell, own);
    assertThat(brief).isLessThan(300 + 32 + 90);
    others.forEach(other -> assertThat(lengthOfRoundTrip(clock, cell, other)).isGreaterThan(brief));
  }

  private static int lengthOfRoundTrip(long clock, CellVersion cell, RequestRecord request) {
    List<Effect> effects = List.of(new Effect.Append(1, cell), new Effect.Remember(request));
    EffectBatch batch =
        new EffectBatch(new EffectBatch.Id(1, 2), new EffectBatch.Id(1, 1), clock, effects);
    Bytes entry = BatchCodec.encode(batch);
    assertThat(BatchCodec.decode(ByteBuffer.wrap(entry.array()))).isEqualTo(batch);
    return entry.length();
  }

  /** Each length of a {@code Varints} number is equally likely. */
  private long number() {
    return random.nextLong() >>> random.nextInt(64);
  }

  private Effect effect() {
    Bytes body = random.nextBoolean() ? null : bytes(1 + random.nextInt(20_000));
    return switch (random.nextInt(4)) {
      case 0 ->
          new Effect.Append(
              number(),
              new CellVersion(
                  new CellKey(someBytes(), someBytes(), someBytes()),
                  number(),
                  number(),
                  number(),
                  number(),
                  number(),
                  number(),
                  Source.ofCode(random.nextInt(4)),
                  body == null ? 0 : body.length(),
                  body));
      case 1 ->
          new Effect.Remember(
              new RequestRecord(
                  bytes(16),
                  random.nextBoolean() ? Lifetime.DAY : Lifetime.RETRY,
                  someBytes(),
                  number(),
                  number(),
                  number(),
                  number()));
      case 2 -> new Effect.PutEntries(number(), number(), entries());
      default -> new Effect.SetNote(1, 2, "n", body == null ? null : new PartitionNote(3, body));
    };
  }

  /** Neighbours often share a token or a row. */
  private IndexEntries entries() {
    List<Bytes> parts = List.of(someBytes(), someBytes(), someBytes());
    List<IndexEntry> entries = new ArrayList<>();
    for (int left = random.nextInt(12); left > 0; left--) {
      CellKey key =
          new CellKey(parts.get(random.nextInt(3)), parts.get(random.nextInt(3)), someBytes());
      long expires = random.nextBoolean() ? 0 : number();
      Bytes body = random.nextBoolean() ? null : someBytes();
      entries.add(
          random.nextBoolean()
              ? IndexEntry.of(key, number(), expires, body)
              : new IndexEntry(key, number(), expires, body, random.nextInt(5) - 2));
    }
    return new IndexEntries(entries);
  }

  private Bytes someBytes() {
    return bytes(random.nextBoolean() ? 0 : random.nextInt(513));
  }

  private Bytes bytes(int length) {
    byte[] array = new byte[length];
    random.nextBytes(array);
    return Bytes.wrap(array);
  }
}

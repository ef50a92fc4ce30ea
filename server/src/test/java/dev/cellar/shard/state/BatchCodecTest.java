package dev.cellar.shard.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime.Source;
import dev.cellar.model.RequestId.Lifetime;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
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

  private Effect effect() {
    Bytes body = random.nextBoolean() ? null : bytes(1 + random.nextInt(20_000));
    return switch (random.nextInt(3)) {
      case 0 ->
          new Effect.Append(
              random.nextLong(),
              new CellVersion(
                  new CellKey(someBytes(), someBytes(), someBytes()),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  Source.ofCode(random.nextInt(4)),
                  body == null ? 0 : body.length(),
                  body));
      case 1 ->
          new Effect.Remember(
              new RequestRecord(
                  bytes(16),
                  random.nextBoolean() ? Lifetime.DAY : Lifetime.RETRY,
                  someBytes(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong()));
      default -> new Effect.SetNote(1, 2, "n", body == null ? null : new PartitionNote(3, body));
    };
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

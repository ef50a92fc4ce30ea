package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.Remembered;
import dev.cellar.cell.RequestId.Lifetime;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchCodecTest {
  private final Random random = new Random(8);

  @Test
  void anyBatchComesBackTheSame() {
    for (int run = 0; run < 500; run++) {
      Batch batch =
          new Batch(
              new Batch.Id(random.nextLong(), random.nextLong()),
              new Batch.Id(random.nextLong(), random.nextLong()),
              random.nextLong(),
              Stream.generate(this::effect).limit(random.nextInt(6)).toList());
      assertThat(BatchCodec.decode(BatchCodec.encode(batch))).isEqualTo(batch);
    }
  }

  private Effect effect() {
    Bytes body = random.nextBoolean() ? null : bytes(1 + random.nextInt(20_000));
    return switch (random.nextInt(3)) {
      case 0 ->
          new Effect.Append(
              random.nextLong(),
              new Cell(
                  new CellKey(someBytes(), someBytes(), someBytes()),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  body == null ? 0 : body.length(),
                  body));
      case 1 ->
          new Effect.Remember(
              new Remembered(
                  bytes(16),
                  random.nextBoolean() ? Lifetime.DAY : Lifetime.RETRY,
                  someBytes(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong(),
                  random.nextLong()));
      default -> new Effect.SetNote(1, 2, "n", body == null ? null : new Note(3, body));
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

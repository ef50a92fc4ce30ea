package dev.cellar.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CompactCellsTest {
  private final Random random = new Random(1);

  @Test
  void everyComponentSurvives() {
    for (int i = 0; i < 300; i++) {
      Outcome found = new Outcome.Found(cell());
      assertThat(WireCodec.decode(WireCodec.encode(found), Outcome.class)).isEqualTo(found);
    }
  }

  @Test
  void whatALaterVersionAddsIsRefused() {
    List<?> parts = WireCodec.decode(WireCodec.encode(cell()), List.class);
    List<Object> longer = new ArrayList<>(parts);
    longer.add(1);
    List<Object> otherSource = new ArrayList<>(parts);
    otherSource.set(9, 100);
    for (List<Object> later : List.of(longer, otherSource)) {
      assertThatThrownBy(() -> WireCodec.decode(WireCodec.encode(later), CellVersion.class))
          .isInstanceOf(UnknownNameException.class);
    }
  }

  private CellVersion cell() {
    Lifetime.Source[] sources = Lifetime.Source.values();
    return new CellVersion(
        new CellKey(bytes(), bytes(), bytes()),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        random.nextLong(),
        sources[random.nextInt(sources.length)],
        random.nextInt(),
        random.nextBoolean() ? null : bytes());
  }

  private Bytes bytes() {
    byte[] bytes = new byte[random.nextInt(1 << random.nextInt(15))];
    random.nextBytes(bytes);
    return Bytes.wrap(bytes);
  }
}

package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

class BytesTest {
  private static final byte[] EDGES = {0, 1, 0x7f, (byte) 0x80, (byte) 0xff};

  @Test
  void ordersAsItsHexadecimalTextDoes() {
    Random random = new Random(1);
    for (int i = 0; i < 50_000; i++) {
      Bytes one = draw(random, Bytes.EMPTY);
      Bytes other = draw(random, one.prefix(random.nextInt(12)));

      assertThat(Integer.signum(one.compareTo(other)))
          .as("%s and %s", one, other)
          .isEqualTo(Integer.signum(one.hex().compareTo(other.hex())));
    }
  }

  private static Bytes draw(Random random, Bytes start) {
    byte[] bytes = new byte[random.nextInt(12)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = i < start.length() ? start.array()[i] : EDGES[random.nextInt(EDGES.length)];
    }
    return Bytes.wrap(bytes);
  }
}

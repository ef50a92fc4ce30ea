package dev.cellar.json;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.api.Test;

class JsonBufferTest {
  @Test
  void whatIsWrittenReadsBack() throws IOException {
    Random random = new Random(1);
    ObjectMapper mapper = new ObjectMapper();
    int[] letters = "ab \"\\/\n\u0000\u007fé😀".codePoints().toArray();
    for (int i = 0; i < 2000; i++) {
      int[] chosen = random.ints(i % 6, 0, letters.length).map(at -> letters[at]).toArray();
      String string = new String(chosen, 0, chosen.length);
      long number = random.nextLong() >> random.nextInt(64);
      long time = random.nextLong(-1L << 50, 253_402_300_800_000_000L) >> random.nextInt(30);
      JsonBuffer out = new JsonBuffer(random.nextInt(8)).append('[').string(string).append(',');
      out.value(Bytes.utf8("{}")).append(',').number(number).append(',').time(time).append(']');

      JsonNode read = mapper.readTree(out.toBytes().array());
      assertThat(read.get(0).asText()).isEqualTo(string);
      assertThat(read.get(1).isObject()).isTrue();
      assertThat(read.get(2).asLong()).isEqualTo(number);
      assertThat(Times.parse("time", read.get(3).asText())).isEqualTo(time);
      assertThat(read.get(3).asText()).hasSize(27);
    }
  }
}

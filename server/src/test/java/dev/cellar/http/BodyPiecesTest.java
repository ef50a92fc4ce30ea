package dev.cellar.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.buffer.Buffer;
import java.util.Random;
import org.junit.jupiter.api.Test;

class BodyPiecesTest {
  @Test
  void aBodyThatComesByteByByteIsKeptInFewPieces() {
    byte[] body = new byte[100_000];
    new Random(1).nextBytes(body);
    BodyPieces pieces = new BodyPieces();
    for (byte next : body) {
      pieces.add(Buffer.buffer(new byte[] {next}));
    }
    assertThat(pieces.count()).isLessThan(50);
    assertThat(pieces.take().array()).isEqualTo(body);
  }
}

package dev.cellar.http;

import dev.cellar.util.Bytes;
import io.netty.buffer.Unpooled;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.internal.buffer.BufferInternal;
import java.util.ArrayList;
import java.util.List;

/**
 * A body as it arrives. Small pieces are joined, since each costs about a hundred bytes to keep and
 * a sender can make them one byte long.
 */
final class BodyPieces {
  private static final int SMALL_BYTES = 4 << 10;

  private final List<Buffer> pieces = new ArrayList<>();

  private int length;

  /** The bytes as a buffer to send, without a copy. */
  static Buffer wrap(Bytes bytes, int offset, int length) {
    return BufferInternal.buffer(Unpooled.wrappedBuffer(bytes.array(), offset, length));
  }

  void add(Buffer piece) {
    length += piece.length();
    if (!pieces.isEmpty() && Math.max(piece.length(), pieces.getLast().length()) < SMALL_BYTES) {
      pieces.getLast().appendBuffer(piece);
    } else {
      pieces.add(piece);
    }
  }

  int count() {
    return pieces.size();
  }

  /** The whole body, which is then no longer kept here. */
  Bytes take() {
    byte[] body = new byte[length];
    int offset = 0;
    for (Buffer piece : pieces) {
      piece.getBytes(body, offset);
      offset += piece.length();
    }
    clear();
    return Bytes.wrap(body);
  }

  void clear() {
    pieces.clear();
    length = 0;
  }
}

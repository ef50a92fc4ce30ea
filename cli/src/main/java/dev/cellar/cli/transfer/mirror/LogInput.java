package dev.cellar.cli.transfer.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CommandException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.BitSet;

/** A stretch of the binary log of a known length, read as it arrives. */
final class LogInput extends InputStream {
  private final InputStream in;
  private long left;

  LogInput(InputStream in, long length) {
    this.in = in;
    this.left = length;
  }

  long left() {
    return left;
  }

  byte[] bytes(long count) throws IOException {
    require(count);
    return readNBytes((int) count);
  }

  /** A little-endian number without a sign. */
  long number(int width) throws IOException {
    require(width);
    long value = 0;
    for (int i = 0; i < width; i++) {
      value |= (long) read() << (8 * i);
    }
    return value;
  }

  long packed() throws IOException {
    long first = number(1);
    return first < 251 ? first : number(first == 252 ? 2 : first == 253 ? 3 : 8);
  }

  BitSet bits(int count) throws IOException {
    BitSet bits = BitSet.valueOf(bytes((count + 7) / 8));
    bits.clear(count, count + 8);
    return bits;
  }

  /** A name with its length before it and a zero after. */
  String name() throws IOException {
    String name = new String(bytes(number(1)), UTF_8);
    pass(1);
    return name;
  }

  void pass(long count) throws IOException {
    require(count);
    skipNBytes(count);
  }

  @Override
  public int read() throws IOException {
    return left == 0 ? -1 : counted(in.read(), 1);
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (length == 0 || left == 0) {
      return length == 0 ? 0 : -1;
    }
    int count = in.read(into, offset, (int) Math.min(length, left));
    return counted(count, count);
  }

  private int counted(int result, int count) throws EOFException {
    if (result < 0) {
      throw new EOFException("the binary log stream broke off");
    }
    left -= count;
    return result;
  }

  private void require(long count) {
    if (count < 0 || count > left) {
      throw new CommandException("the binary log has an event that the mirror cannot read");
    }
  }
}

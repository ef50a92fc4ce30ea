package org.apache.ratis.util;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/**
 * Takes the place of the class of this name in Ratis 3.3, by coming before it on the class path.
 *
 * <p>Ratis sums each log entry with it. The JDK computes the same sum with the processor's own
 * instruction, where Ratis looks each byte up in a table.
 */
public final class PureJavaCrc32C implements Checksum {
  private final CRC32C sum = new CRC32C();

  @Override
  public void update(int value) {
    sum.update(value);
  }

  @Override
  public void update(byte[] bytes, int offset, int length) {
    sum.update(bytes, offset, length);
  }

  @Override
  public void update(ByteBuffer bytes) {
    sum.update(bytes);
  }

  @Override
  public long getValue() {
    return sum.getValue();
  }

  @Override
  public void reset() {
    sum.reset();
  }
}

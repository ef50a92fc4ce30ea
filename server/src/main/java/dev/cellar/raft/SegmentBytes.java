package dev.cellar.raft;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * The content of one of Ratis's segments: a header, entries, and zeros that were allocated ahead.
 * An entry is a varint length, a protobuf message, and a CRC-32C of the two. Ratis's own reader
 * says neither where a segment goes wrong nor what comes after that.
 */
public final class SegmentBytes {
  private static final byte[] HEADER = "RaftLog1".getBytes(US_ASCII);

  /** The length of a segment with no entry. */
  static final int EMPTY_LENGTH = HEADER.length;

  /** The least that a disk writes whole. */
  public static final int SECTOR = 512;

  private static final int TERM_TAG = LogEntryProto.TERM_FIELD_NUMBER << 3;
  private static final int INDEX_TAG = LogEntryProto.INDEX_FIELD_NUMBER << 3;

  /** A whole entry, and the offsets that it lies between. */
  public record Frame(long term, long index, int from, int to) {}

  /** What a segment holds after the whole entries that it begins with. */
  enum Ending {
    CLEAN,
    /** A write that was never synced, and so never acknowledged. */
    TORN,
    DAMAGED
  }

  private final byte[] bytes;
  private final long first;
  private final List<Frame> frames = new ArrayList<>();

  /** How many of the frames follow the header with no gap. */
  private final int leading;

  /** Where the zeros at the end begin. */
  private final int written;

  /** {@code first} is the index of the entry that the segment should begin with. */
  SegmentBytes(byte[] bytes, long first) {
    this.bytes = bytes;
    this.first = first;
    int end = bytes.length;
    while (end > 0 && bytes[end - 1] == 0) {
      end--;
    }
    written = end;
    int unbroken = 0;
    int at = HEADER.length;
    while (at < written) {
      Frame frame = frameAt(at);
      if (frame == null) {
        at++;
        continue;
      }
      if (unbroken == frames.size() && at == endOf(unbroken) && frame.index == first + unbroken) {
        unbroken++;
      }
      frames.add(frame);
      at = frame.to;
    }
    leading = unbroken;
  }

  /** Every whole entry, wherever it lies. */
  public List<Frame> frames() {
    return frames;
  }

  /** The length without the zeros at the end. */
  public int writtenLength() {
    return written;
  }

  /** The length of the header and the whole entries that follow it with no gap. */
  int wholeLength() {
    return endOf(leading);
  }

  /** Whether the whole entries that it begins with reach this index. */
  boolean reaches(long index) {
    return first + leading > index;
  }

  public LogEntryProto entry(Frame frame) {
    try {
      return LogEntryProto.parseFrom(input(frame.from).readByteArray());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A segment of this entry and all that comes after it. */
  byte[] from(Frame frame) {
    int length = bytes.length - frame.from;
    return ByteBuffer.allocate(HEADER.length + length)
        .put(HEADER)
        .put(bytes, frame.from, length)
        .array();
  }

  /**
   * Judges an open segment. A crash leaves zeros where it lost a write: at the end after a kill,
   * and in any sectors written since the last sync after a power cut.
   *
   * @param synced a length that is known to have been synced
   * @param applied the last index that the machine holds, which it took only once that was synced
   */
  Ending ending(long synced, long applied) {
    int broken = wholeLength();
    if (broken == 0) {
      // The header is synced before any entry is written.
      return written <= HEADER.length && synced <= HEADER.length ? Ending.TORN : Ending.DAMAGED;
    }
    if (written <= broken) {
      return synced <= broken ? Ending.CLEAN : Ending.DAMAGED;
    }
    boolean torn;
    if (leading < frames.size()) {
      torn = synced <= broken && reaches(applied) && lacksSector(broken, frames.get(leading).from);
    } else {
      long end = statedEnd(broken);
      boolean unfinished = end > written || lacksSector(broken, (int) Math.max(end, broken + 1));
      torn = synced == broken || (synced < broken && unfinished);
    }
    return torn ? Ending.TORN : Ending.DAMAGED;
  }

  private int endOf(int entries) {
    if (entries > 0) {
      return frames.get(entries - 1).to;
    }
    int length = Math.min(bytes.length, HEADER.length);
    return Arrays.equals(bytes, 0, length, HEADER, 0, HEADER.length) ? length : 0;
  }

  /** Whether a sector that begins before {@code to} has only zeros from {@code from} on. */
  private boolean lacksSector(int from, int to) {
    int start = from;
    while (start < Math.min(to, bytes.length)) {
      int end = Math.min(bytes.length, (start / SECTOR + 1) * SECTOR);
      if (Arrays.equals(bytes, start, end, new byte[end - start], 0, end - start)) {
        return true;
      }
      start = end;
    }
    return false;
  }

  /** Where the entry at this offset says that it ends. */
  private long statedEnd(int at) {
    CodedInputStream input = input(at);
    try {
      long length = Integer.toUnsignedLong(input.readRawVarint32());
      return at + input.getTotalBytesRead() + length + Integer.BYTES;
    } catch (IOException _) {
      return Long.MAX_VALUE;
    }
  }

  /** The cheap tests come first, since a search through a broken entry asks at every byte. */
  private @Nullable Frame frameAt(int at) {
    int message = at;
    while (message < bytes.length && message < at + 4 && bytes[message] < 0) {
      message++;
    }
    message++;
    if (message >= bytes.length || bytes[message] != TERM_TAG) {
      return null;
    }
    long end = statedEnd(at);
    if (end > bytes.length) {
      return null;
    }
    try {
      CodedInputStream fields = input(message + 1);
      long term = fields.readUInt64();
      long index = fields.readRawByte() == INDEX_TAG ? fields.readUInt64() : 0;
      // Protobuf leaves out an index of 0, which only the first entry of all can have.
      boolean plausible =
          index == 0
              ? first == 0 && at == HEADER.length
              : index >= first && index - first < bytes.length;
      return plausible && checksumHolds(at, (int) end)
          ? new Frame(term, index, at, (int) end)
          : null;
    } catch (IOException _) {
      return null;
    }
  }

  private boolean checksumHolds(int from, int to) {
    CRC32C checksum = new CRC32C();
    checksum.update(bytes, from, to - Integer.BYTES - from);
    return (int) checksum.getValue() == ByteBuffer.wrap(bytes).getInt(to - Integer.BYTES);
  }

  private CodedInputStream input(int at) {
    return CodedInputStream.newInstance(bytes, at, bytes.length - at);
  }
}

package dev.cellar.migration;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.cell.Bytes;
import dev.cellar.raft.DurableFile;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedInputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedOutputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.InvalidProtocolBufferException;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites one of Ratis's log segments, an entry at a time. Each keeps its term and index, and none
 * is applied. A segment is a header and then, for each entry, its length as a varint, the entry,
 * and a checksum of both.
 *
 * <p>From the first entry that is not whole, the bytes are copied as they are. The member that
 * opens the log then tells a torn tail from damage, as it does after any crash.
 */
final class SegmentMigration {
  private static final byte[] HEADER = "RaftLog1".getBytes(US_ASCII);

  /** More than format 1 allowed, so a longer entry is damage. */
  private static final int MAX_ENTRY_BYTES = 32 << 20;

  private SegmentMigration() {}

  static void convert(Path segment) throws IOException {
    Path temporary = segment.resolveSibling("segment" + DurableFile.TEMPORARY);
    Files.deleteIfExists(temporary);
    try (FileChannel old = FileChannel.open(segment);
        FileChannel converted = DurableFile.open(temporary, CREATE_NEW, WRITE)) {
      OutputStream out = new BufferedOutputStream(Channels.newOutputStream(converted), 1 << 16);
      long whole = convertEntries(new BufferedInputStream(Channels.newInputStream(old)), out);
      Channels.newInputStream(old.position(whole)).transferTo(out);
      out.flush();
      converted.force(true);
    }
    DurableFile.move(temporary, segment);
  }

  /** Returns how many bytes of the input it has dealt with. */
  private static long convertEntries(InputStream in, OutputStream out) throws IOException {
    if (!Arrays.equals(in.readNBytes(HEADER.length), HEADER)) {
      return 0;
    }
    out.write(HEADER);
    long done = HEADER.length;
    for (byte[] entry = read(in); entry != null; entry = read(in)) {
      done += CodedOutputStream.computeByteArraySizeNoTag(entry) + Integer.BYTES;
      byte[] converted = convertEntry(entry);
      out.write(varint(converted.length));
      out.write(converted);
      out.write(checksum(converted));
    }
    return done;
  }

  private static byte[] convertEntry(byte[] bytes) throws IOException {
    LogEntryProto.Builder entry = LogEntryProto.newBuilder().mergeFrom(bytes);
    if (!entry.hasStateMachineLogEntry()) {
      return bytes;
    }
    var proposal = entry.getStateMachineLogEntryBuilder();
    Bytes data = EntryMigration.convert(Bytes.wrap(proposal.getLogData().toByteArray()));
    proposal.setLogData(ByteString.copyFrom(data.array()));
    return entry.build().toByteArray();
  }

  /** The next entry, or null at the end, at the zeros that follow it, or at a bad one. */
  private static byte @Nullable [] read(InputStream in) throws IOException {
    int first = in.read();
    int length;
    try {
      length = first < 0 ? 0 : CodedInputStream.readRawVarint32(first, in);
    } catch (InvalidProtocolBufferException _) {
      return null;
    }
    if (length <= 0 || length > MAX_ENTRY_BYTES) {
      return null;
    }
    byte[] entry = in.readNBytes(length);
    return Arrays.equals(in.readNBytes(Integer.BYTES), checksum(entry)) ? entry : null;
  }

  private static byte[] checksum(byte[] entry) throws IOException {
    CRC32C crc = new CRC32C();
    crc.update(varint(entry.length));
    crc.update(entry);
    return ByteBuffer.allocate(Integer.BYTES).putInt((int) crc.getValue()).array();
  }

  private static byte[] varint(int value) throws IOException {
    byte[] bytes = new byte[CodedOutputStream.computeUInt32SizeNoTag(value)];
    CodedOutputStream.newInstance(bytes).writeUInt32NoTag(value);
    return bytes;
  }
}

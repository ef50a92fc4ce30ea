package dev.cellar.migration;

import dev.cellar.raft.SegmentBytes;
import dev.cellar.raft.SegmentFile;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedOutputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.UnknownFieldSet;

/**
 * Rewrites one of Ratis's log segments. Each entry keeps its term and index, and none is applied.
 *
 * <p>Bytes that are no whole entry are copied as they are, so the member that opens the log tells a
 * torn write from damage as it does after any crash. It goes by disk sectors, so the entry before
 * such bytes is padded to keep them in their place among those.
 */
final class SegmentMigration {
  /** No message of Ratis's has a field of this number, and protobuf passes over it. */
  private static final int PADDING_FIELD = 1000;

  private SegmentMigration() {}

  static void convert(SegmentFile segment) throws IOException {
    SegmentBytes content = segment.read();
    byte[] old = Files.readAllBytes(segment.path());
    ByteArrayOutputStream out = new ByteArrayOutputStream(old.length);
    int copied = 0;
    List<SegmentBytes.Frame> frames = content.frames();
    for (int i = 0; i < frames.size(); i++) {
      SegmentBytes.Frame frame = frames.get(i);
      LogEntryProto entry = content.entry(frame);
      if (entry.hasStateMachineLogEntry()) {
        entry = converted(entry);
      }
      out.write(old, copied, frame.from() - copied);
      int next = i + 1 < frames.size() ? frames.get(i + 1).from() : content.writtenLength();
      write(next > frame.to() ? padded(entry, frame.to() - out.size()) : entry, out);
      copied = frame.to();
    }
    out.write(old, copied, old.length - copied);
    DurableFile.write(segment.path(), Bytes.wrap(out.toByteArray()));
  }

  /** The entry, made to take so many bytes, give or take whole sectors. */
  private static LogEntryProto padded(LogEntryProto entry, int bytes) {
    LogEntryProto padded = entry;
    for (int more = 0; (framedBytes(padded) - bytes) % SegmentBytes.SECTOR != 0; more++) {
      var zeros =
          UnknownFieldSet.Field.newBuilder()
              .addLengthDelimited(ByteString.copyFrom(new byte[more]));
      padded =
          entry.toBuilder()
              .setUnknownFields(
                  UnknownFieldSet.newBuilder().addField(PADDING_FIELD, zeros.build()).build())
              .build();
    }
    return padded;
  }

  private static int framedBytes(LogEntryProto entry) {
    int size = entry.getSerializedSize();
    return CodedOutputStream.computeUInt32SizeNoTag(size) + size + Integer.BYTES;
  }

  private static LogEntryProto converted(LogEntryProto old) {
    LogEntryProto.Builder entry = old.toBuilder();
    var proposal = entry.getStateMachineLogEntryBuilder();
    Bytes data = EntryMigration.convert(Bytes.wrap(proposal.getLogData().toByteArray()));
    proposal.setLogData(ByteString.copyFrom(data.array()));
    return entry.build();
  }

  /** An entry's length and bytes, and then a checksum of both. */
  private static void write(LogEntryProto entry, ByteArrayOutputStream out) throws IOException {
    CheckedOutputStream checked = new CheckedOutputStream(out, new CRC32C());
    entry.writeDelimitedTo(checked);
    out.writeBytes(
        ByteBuffer.allocate(Integer.BYTES).putInt((int) checked.getChecksum().getValue()).array());
  }
}

package dev.cellar.migration;

import dev.cellar.raft.SegmentBytes;
import dev.cellar.raft.SegmentFile;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;

/**
 * Rewrites one of Ratis's log segments. Each entry keeps its term and index, and none is applied.
 *
 * <p>Bytes that are no whole entry are copied as they are, so the member that opens the log tells a
 * torn write from damage as it does after any crash. It goes by disk sectors, so a conversion that
 * changes an entry's length must have {@link dev.cellar.raft.LogRepair} run before it.
 */
final class SegmentMigration {
  private SegmentMigration() {}

  static void convert(SegmentFile segment) throws IOException {
    SegmentBytes content = segment.read();
    byte[] old = Files.readAllBytes(segment.path());
    ByteArrayOutputStream out = new ByteArrayOutputStream(old.length);
    int copied = 0;
    for (SegmentBytes.Frame frame : content.frames()) {
      LogEntryProto entry = content.entry(frame);
      if (entry.hasStateMachineLogEntry()) {
        out.write(old, copied, frame.from() - copied);
        write(converted(entry), out);
        copied = frame.to();
      }
    }
    out.write(old, copied, old.length - copied);
    DurableFile.write(segment.path(), Bytes.wrap(out.toByteArray()));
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

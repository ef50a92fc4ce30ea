package dev.cellar.raft;

import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.jspecify.annotations.Nullable;

/**
 * A committed log entry.
 *
 * @param data what a leader proposed, or null for Ratis's own entries. Readers leave its position
 *     alone.
 * @param configuration the whole entry, if it changes the membership
 */
public record LogEntry(
    long term, long index, @Nullable ByteBuffer data, @Nullable Bytes configuration) {
  static LogEntry of(LogEntryProto entry) {
    return new LogEntry(
        entry.getTerm(),
        entry.getIndex(),
        entry.hasStateMachineLogEntry()
            ? entry.getStateMachineLogEntry().getLogData().asReadOnlyByteBuffer().slice()
            : null,
        entry.hasConfigurationEntry() ? Bytes.wrap(entry.toByteArray()) : null);
  }

  public int size() {
    return data == null ? 0 : data.remaining();
  }
}

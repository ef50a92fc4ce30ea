package dev.cellar.raft;

import dev.cellar.util.Bytes;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.jspecify.annotations.Nullable;

/**
 * A committed log entry.
 *
 * @param data what a leader proposed, or null for Ratis's own entries
 * @param configuration the whole entry, if it changes the membership
 */
public record LogEntry(long term, long index, @Nullable Bytes data, @Nullable Bytes configuration) {
  static LogEntry of(LogEntryProto entry) {
    return new LogEntry(
        entry.getTerm(),
        entry.getIndex(),
        entry.hasStateMachineLogEntry()
            ? Bytes.wrap(entry.getStateMachineLogEntry().getLogData().toByteArray())
            : null,
        entry.hasConfigurationEntry() ? Bytes.wrap(entry.toByteArray()) : null);
  }

  public int size() {
    return data == null ? 0 : data.length();
  }
}

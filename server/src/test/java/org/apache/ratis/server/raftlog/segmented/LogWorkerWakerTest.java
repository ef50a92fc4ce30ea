package org.apache.ratis.server.raftlog.segmented;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.StorageImplUtils;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogWorkerWakerTest {
  @Test
  void anIdleWorkerIsWokenToEndAndTheLogKeepsItsEntries(@TempDir Path folder) throws IOException {
    int woken = 0;
    for (int index = 0; index < 20; index++) {
      SegmentedRaftLog log = open(folder);
      assertThat(log.getNextIndex()).isEqualTo(index);
      log.appendEntry(entry(index)).join();
      try (LogWorkerWaker waker = new LogWorkerWaker(log)) {
        log.close();
        woken += waker.woke() ? 1 : 0;
      }
    }
    // A worker that is not back at its queue yet needs no waking.
    assertThat(woken).isPositive();
  }

  private static LogEntryProto entry(long index) {
    return LogEntryProto.newBuilder()
        .setTerm(1)
        .setIndex(index)
        .setStateMachineLogEntry(StateMachineLogEntryProto.getDefaultInstance())
        .build();
  }

  private static SegmentedRaftLog open(Path folder) throws IOException {
    RaftStorage storage =
        StorageImplUtils.newRaftStorage(
            folder.resolve("group").toFile(),
            SizeInBytes.ZERO,
            RaftStorage.StartupOption.RECOVER,
            null);
    storage.initialize();
    RaftProperties properties = new RaftProperties();
    properties.set("raft.server.log.preallocated.size", "4KB");
    SegmentedRaftLog log =
        SegmentedRaftLog.newBuilder()
            .setMemberId(
                RaftGroupMemberId.valueOf(RaftPeerId.valueOf("n1"), RaftGroupId.randomId()))
            .setStorage(storage)
            .setProperties(properties)
            .build();
    log.open(RaftLog.INVALID_LOG_INDEX, null);
    return log;
  }
}

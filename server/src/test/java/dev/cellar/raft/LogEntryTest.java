package dev.cellar.raft;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.junit.jupiter.api.Test;

class LogEntryTest {
  @Test
  void dataThatIsPartOfALargerArrayIsSentAsItselfEveryTime() {
    ByteString part = ByteString.copyFromUtf8("before data after").substring(7, 11);
    LogEntry entry =
        LogEntry.of(
            LogEntryProto.newBuilder()
                .setStateMachineLogEntry(StateMachineLogEntryProto.newBuilder().setLogData(part))
                .build());

    for (int time = 0; time < 2; time++) {
      LogEntry received = WireCodec.decode(WireCodec.encode(entry), LogEntry.class);
      assertThat(Bytes.copyOf(received.data()).text()).isEqualTo("data");
      assertThat(entry.size()).isEqualTo(4);
    }
  }
}

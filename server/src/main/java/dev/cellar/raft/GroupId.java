package dev.cellar.raft;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;
import org.apache.ratis.protocol.RaftGroupId;

/** Names one generation of one Raft group. Each has a log of its own. */
public record GroupId(String name, int generation) {
  /** The scope of messages meant for this group. */
  public String scope() {
    return name + "." + generation;
  }

  RaftGroupId inCluster(String cluster) {
    return RaftGroupId.valueOf(UUID.nameUUIDFromBytes((cluster + "/" + scope()).getBytes(UTF_8)));
  }
}

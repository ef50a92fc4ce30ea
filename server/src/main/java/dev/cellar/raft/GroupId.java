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

  /** Format 1 had this UUID with version 3. Version 8 keeps its members and ours apart. */
  RaftGroupId inCluster(String cluster) {
    UUID named = UUID.nameUUIDFromBytes((cluster + "/" + scope()).getBytes(UTF_8));
    return RaftGroupId.valueOf(
        new UUID(
            (named.getMostSignificantBits() & ~0xF000L) | 0x8000L,
            named.getLeastSignificantBits()));
  }
}

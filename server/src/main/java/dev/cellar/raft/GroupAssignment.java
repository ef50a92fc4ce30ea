package dev.cellar.raft;

import dev.cellar.rpc.Peer;
import java.util.List;

/**
 * A node's place in a group, as the catalog has it.
 *
 * @param founders the membership before the log's first entry
 * @param donors the addresses of the other voters
 */
public record GroupAssignment(Kind kind, List<Peer> founders, List<String> donors) {
  /** How a node takes part. */
  public enum Kind {
    /** It has voted since the group began, so it may start with nothing. */
    FOUNDER,
    VOTER,
    /** It is being added, so it catches up before its member starts. */
    JOINING,
    /** It pulls the committed log and is no part of Raft's configuration. */
    STANDBY
  }
}

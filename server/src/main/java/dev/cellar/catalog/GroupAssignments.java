package dev.cellar.catalog;

import dev.cellar.raft.GroupAssignment;
import dev.cellar.raft.GroupId;
import dev.cellar.rpc.Peer;
import java.util.List;

/** Reads a node's place in a Raft group out of the catalog. */
public final class GroupAssignments {
  private GroupAssignments() {}

  public static GroupId groupId(Catalog catalog, String group) {
    return new GroupId(group, catalog.votersOf(group).generation());
  }

  public static List<Peer> peers(Catalog catalog, List<String> nodes) {
    return nodes.stream().map(node -> new Peer(node, catalog.node(node).address())).toList();
  }

  public static GroupAssignment of(Catalog catalog, String group, String node) {
    Voters voters = catalog.votersOf(group);
    List<String> donors =
        voters.current().stream()
            .map(catalog::node)
            .filter(voter -> !voter.id().equals(node) && voter.standing() != Node.Standing.LOST)
            .map(Node::address)
            // After a swap, a voter may still be listed at this node's address.
            .filter(address -> !address.equals(catalog.node(node).address()))
            .distinct()
            .toList();
    // Once a founder has been replaced, the group has a history that nobody may start without.
    if (voters.unreplaced().contains(node) && voters.unreplaced().equals(voters.founders())) {
      return new GroupAssignment(
          GroupAssignment.Kind.FOUNDER, peers(catalog, voters.founders()), donors);
    }
    GroupAssignment.Kind kind =
        voters.current().contains(node)
            ? GroupAssignment.Kind.VOTER
            : voters.includes(node) ? GroupAssignment.Kind.JOINING : GroupAssignment.Kind.STANDBY;
    return new GroupAssignment(kind, List.of(), donors);
  }
}

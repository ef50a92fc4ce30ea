package dev.cellar.node;

import dev.cellar.catalog.Warning;
import dev.cellar.raft.RaftMember;
import dev.cellar.shard.Members;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** A node's part in its shard and in the catalog, which no API shows while neither has a leader. */
public final class Voting {
  private Voting() {}

  public static Stream<RaftMember> members(CellarNode node) {
    StorageServices storage = node.runtime().storage;
    return Stream.of(Members.of(storage.shard.replica()), storage.catalog.member())
        .filter(Objects::nonNull);
  }

  public static List<String> warnings(CellarNode node) {
    StorageServices storage = node.runtime().storage;
    return Stream.of(storage.shard.warning(), storage.catalog.warning())
        .flatMap(Optional::stream)
        .map(Warning::code)
        .toList();
  }
}

package dev.cellar.api.admin;

import java.util.List;

/** The groups that a recovery rebuilds: a shard, the catalog, or both. */
public record RecoveryReport(List<Group> groups) {
  /** One group, the node that it is rebuilt from, and in words what may be lost. */
  public record Group(String id, String survivor, String mayLose) {}
}

package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.raft.RaftMember;
import dev.cellar.shard.ShardReplica;

/** The parts of an in-process node, for tests that must look or reach beneath the API. */
public final class Insides {
  private Insides() {}

  public static Catalog catalog(CellarNode node) {
    return node.runtime().directory.catalog();
  }

  public static ClusterDirectory directory(CellarNode node) {
    return node.runtime().directory;
  }

  public static DatastoreService datastores(CellarNode node) {
    return node.runtime().datastores;
  }

  public static RaftMember member(CellarNode node) {
    return node.runtime().storage.catalog.member();
  }

  public static ShardReplica replica(CellarNode node) {
    return node.runtime().storage.shard.replica();
  }
}

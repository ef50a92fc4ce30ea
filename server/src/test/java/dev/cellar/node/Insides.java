package dev.cellar.node;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.raft.Member;
import dev.cellar.routing.Datastores;
import dev.cellar.shard.Replica;

/** The parts of an in-process node, for tests that must look or reach beneath the API. */
public final class Insides {
  private Insides() {}

  public static Catalog catalog(CellarNode node) {
    return node.life().directory().catalog();
  }

  public static Directory directory(CellarNode node) {
    return node.life().directory();
  }

  public static Datastores datastores(CellarNode node) {
    return node.life().datastores();
  }

  public static Member member(CellarNode node) {
    return node.life().keeper().catalog().member();
  }

  public static Replica replica(CellarNode node) {
    return node.life().keeper().shard().replica();
  }
}

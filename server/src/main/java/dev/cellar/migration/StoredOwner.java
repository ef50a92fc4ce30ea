package dev.cellar.migration;

/** The node that a data directory or a database belongs to. */
record StoredOwner(String cluster, String node, String address) {
  /** A node that was replaced came back under a new id, at the same address. */
  boolean sameNodeAs(StoredOwner other) {
    return cluster.equals(other.cluster)
        && (node.equals(other.node) || address.equals(other.address));
  }

  String describe() {
    return "node %s (%s) of cluster %s".formatted(node, address, cluster);
  }
}

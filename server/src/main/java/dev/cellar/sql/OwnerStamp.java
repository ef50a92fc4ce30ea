package dev.cellar.sql;

/** Says whose a database is. */
public record OwnerStamp(int format, String cluster, String node, String address) {
  /** The version of the tables' layout. */
  public static final int FORMAT = 2;

  public static OwnerStamp of(String cluster, String node, String address) {
    return new OwnerStamp(FORMAT, cluster, node, address);
  }

  public String describe() {
    return "node %s (%s) of cluster %s".formatted(node, address, cluster);
  }
}

package dev.cellar.catalog;

import org.jspecify.annotations.Nullable;

/**
 * A node that stores data. Gateways are not in the catalog.
 *
 * @param rack empty when not given, as is {@code zone}
 * @param shard the shard that it votes in or follows as a standby; null for a spare
 * @param maintenanceUntil it is not replaced before this time
 */
public record Node(
    String id,
    String address,
    String rack,
    String zone,
    @Nullable String shard,
    Standing standing,
    long maintenanceUntil) {

  /** What the cluster intends for a node. */
  public enum Standing {
    ACTIVE,
    /** It is being emptied, and then leaves for good. */
    DRAINING,
    /** It can never come back, since another node has taken its address. Dead at once. */
    LOST
  }

  public static Node spare(String id, String address, String rack, String zone) {
    return new Node(id, address, rack, zone, null, Standing.ACTIVE, 0);
  }

  public Node inShard(@Nullable String changed) {
    return new Node(id, address, rack, zone, changed, standing, maintenanceUntil);
  }

  public Node withStanding(Standing changed) {
    return new Node(id, address, rack, zone, shard, changed, maintenanceUntil);
  }

  public Node withMaintenanceUntil(long time) {
    return new Node(id, address, rack, zone, shard, standing, time);
  }

  public Node locatedIn(String newRack, String newZone) {
    return new Node(id, address, newRack, newZone, shard, standing, maintenanceUntil);
  }
}

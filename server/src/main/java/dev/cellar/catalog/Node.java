package dev.cellar.catalog;

import org.jspecify.annotations.Nullable;

/**
 * A node that stores data. Gateways are not in the catalog.
 *
 * @param rack empty when not given, as is {@code zone}
 * @param shard the shard that it votes in or follows as a standby; null for a spare
 * @param maintenanceUntil it is not replaced before this time
 * @param moves how often it has changed its address
 * @param ringKey what places it on the leaderless ring; null where that is its address
 */
public record Node(
    String id,
    String address,
    String rack,
    String zone,
    @Nullable String shard,
    Standing standing,
    long maintenanceUntil,
    long moves,
    @Nullable String ringKey) {

  /** What the cluster intends for a node. */
  public enum Standing {
    ACTIVE,
    /** It is being emptied, and then leaves for good. */
    DRAINING,
    /** Another node has taken its place. Dead at once, unless it turns out to have moved. */
    LOST
  }

  public static Node spare(String id, String address, String rack, String zone) {
    return new Node(id, address, rack, zone, null, Standing.ACTIVE, 0, 0, null);
  }

  public Location location() {
    return new Location(id, address, moves);
  }

  /** It stays the same through moves, so that a new address shifts no leaderless data. */
  public String placeOnRing() {
    return ringKey == null ? address : ringKey;
  }

  public Node placedOnRing(String key) {
    String stored = key.equals(address) ? null : key;
    return new Node(id, address, rack, zone, shard, standing, maintenanceUntil, moves, stored);
  }

  /** Takes a place on the ring that no other node can have. */
  public Node placedApart() {
    return placedOnRing(address + "#" + id);
  }

  /** One that was given up for a newcomer at its former address is not lost after all. */
  Node movedTo(Location next) {
    Node back = standing == Standing.LOST ? withStanding(Standing.ACTIVE).placedApart() : this;
    String key = back.placeOnRing();
    return new Node(
        id, next.address(), rack, zone, shard, back.standing, maintenanceUntil, next.moves(), key);
  }

  public Node inShard(@Nullable String changed) {
    return new Node(id, address, rack, zone, changed, standing, maintenanceUntil, moves, ringKey);
  }

  public Node withStanding(Standing changed) {
    return new Node(id, address, rack, zone, shard, changed, maintenanceUntil, moves, ringKey);
  }

  public Node withMaintenanceUntil(long time) {
    return new Node(id, address, rack, zone, shard, standing, time, moves, ringKey);
  }

  public Node locatedIn(String newRack, String newZone) {
    return new Node(
        id, address, newRack, newZone, shard, standing, maintenanceUntil, moves, ringKey);
  }
}

package dev.cellar.catalog;

/** A partition on its way between shards. Ids rise, so a shard can refuse an old move's steps. */
public record Move(long id, long datastore, long partition, String from, String to, Phase phase) {

  /** How far a move has got, as far as the catalog knows. */
  public enum Phase {
    /** The source stages a copy and then cuts over. */
    COPYING,
    /** The map names the target, and the source deletes its copy. */
    CLEANING,
    /** The move is given up, unless the target owns the partition already. */
    ABORTING
  }

  public Move inPhase(Phase changed) {
    return new Move(id, datastore, partition, from, to, changed);
  }
}

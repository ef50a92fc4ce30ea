package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A datastore's definition and partition map.
 *
 * @param name it also shows the kind of datastore: see {@link DatastoreNames}
 * @param owner the id of the datastore that this one serves and is dropped with, or 0
 * @param revision rises with each change of {@code settings} or {@code attachments}
 * @param partitions sorted by range; together they cover every token
 * @param attachments definitions that upper layers keep with the datastore, by name
 */
public record DatastoreDescriptor(
    long id,
    String name,
    long owner,
    State state,
    long revision,
    DatastoreSettings settings,
    Map<String, Bytes> attachments,
    List<Partition> partitions) {

  /** Every state but READY means that some shard has yet to hear of a change. */
  public enum State {
    CREATING,
    READY,
    ALTERING,
    DROPPING
  }

  /** Whether users made it, as opposed to Cellar for an index, a queue or a directory. */
  public boolean madeByUser() {
    return DatastoreNames.isUserName(name);
  }

  /** Its name once it is not, or no longer, being restored. */
  public String finalName() {
    return DatastoreNames.finalName(name);
  }

  /** Whether a restore is filling it. Its partitions neither move nor split meanwhile. */
  public boolean restoring() {
    return !name.equals(finalName());
  }

  /** The same under its final name. */
  public DatastoreDescriptor revealed() {
    return new DatastoreDescriptor(
        id, finalName(), owner, state, revision, settings, attachments, partitions);
  }

  /** Whether requests may go to it. */
  public boolean usable() {
    return state == State.READY || state == State.ALTERING;
  }

  /** How many shards hold its partitions. */
  public int shardCount() {
    return (int) partitions.stream().map(Partition::shard).distinct().count();
  }

  public Partition partitionOf(Bytes token) {
    return requireNonNull(TokenRange.find(partitions, Partition::range, token));
  }

  public List<Partition> overlapping(TokenRange range) {
    return partitions.stream().filter(partition -> partition.range().overlaps(range)).toList();
  }

  public Optional<Partition> partition(long partitionId) {
    return partitions.stream().filter(partition -> partition.id() == partitionId).findAny();
  }

  public DatastoreDescriptor withState(State changed) {
    return new DatastoreDescriptor(
        id, name, owner, changed, revision, settings, attachments, partitions);
  }

  /** The next revision, which the shards have yet to hear of. */
  public DatastoreDescriptor altered(DatastoreSettings changed, Map<String, Bytes> attached) {
    return new DatastoreDescriptor(
        id, name, owner, State.ALTERING, revision + 1, changed, Map.copyOf(attached), partitions);
  }

  /** Puts others, which cover the same tokens in order, in the place of one partition. */
  public DatastoreDescriptor replacing(long partitionId, Partition... others) {
    List<Partition> changed =
        partitions.stream()
            .flatMap(partition ->
                partition.id() == partitionId ? Stream.of(others) : Stream.of(partition))
            .toList();
    return new DatastoreDescriptor(
        id, name, owner, state, revision, settings, attachments, changed);
  }
}

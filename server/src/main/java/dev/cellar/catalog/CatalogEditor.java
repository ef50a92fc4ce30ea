package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds the catalog of the next epoch. Nodes and shards keep the order of their adding. */
public final class CatalogEditor {
  private final Catalog base;
  private final Map<String, Node> nodes;
  private final Map<String, Shard> shards;

  private final List<Move> moves;
  private final List<Split> splits;
  private final List<Event> events;
  private final Map<String, Bytes> attachments;
  private Datastores datastores;
  private long epoch;
  private long nextId;
  private int nextNode;
  private int nextShard;
  private ClusterSettings settings;
  private Voters voters;

  CatalogEditor(Catalog base) {
    this.base = base;
    nodes = new LinkedHashMap<>(base.nodes());
    shards = new LinkedHashMap<>(base.shards());
    datastores = Datastores.of(base.datastores());
    moves = new ArrayList<>(base.moves());
    splits = new ArrayList<>(base.splits());
    events = new ArrayList<>(base.events());
    attachments = new HashMap<>(base.attachments());
    epoch = base.epoch() + 1;
    nextId = base.nextId();
    nextNode = base.nextNode();
    nextShard = base.nextShard();
    settings = base.settings();
    voters = base.voters();
  }

  public long newId() {
    return nextId++;
  }

  public String newNodeId() {
    return "n" + nextNode++;
  }

  public String newShardId() {
    return "s" + nextShard++;
  }

  /** Jumps past the epochs and ids that a lost majority of the catalog may have used. */
  public CatalogEditor skipLostHistory() {
    epoch += 1_000_000;
    nextId += 1_000_000;
    nextNode += 1_000;
    nextShard += 1_000;
    return attach(Catalog.REBUILDS, Bytes.ofLong(base.rebuilds() + 1));
  }

  public CatalogEditor put(ClusterSettings settings) {
    this.settings = settings;
    return this;
  }

  public CatalogEditor put(Node node) {
    nodes.put(node.id(), node);
    return this;
  }

  public CatalogEditor put(Shard shard) {
    shards.put(shard.id(), shard);
    return this;
  }

  public CatalogEditor put(DatastoreDescriptor datastore) {
    datastores = datastores.plus(datastore);
    return this;
  }

  public CatalogEditor put(Move move) {
    removeMove(move.id());
    moves.add(move);
    return this;
  }

  public CatalogEditor put(Split split) {
    splits.add(split);
    return this;
  }

  /** Maps a move's partition to its target. */
  public CatalogEditor remap(Move move) {
    DatastoreDescriptor datastore = base.datastore(move.datastore()).orElseThrow();
    Partition old = datastore.partition(move.partition()).orElseThrow();
    return put(
        datastore.replacing(
            old.id(), new Partition(old.id(), old.range(), move.to(), old.pinnedTo())));
  }

  /** Sets the voters of a shard, or of {@link Catalog#GROUP}. */
  public CatalogEditor putVoters(String group, Voters changed) {
    if (group.equals(Catalog.GROUP)) {
      voters = changed;
      return this;
    }
    return put(new Shard(group, changed, requireNonNull(shards.get(group)).draining()));
  }

  /** Sets an attachment, or removes it if null. */
  public CatalogEditor attach(String name, @Nullable Bytes value) {
    attachments.compute(name, (_, _) -> value);
    return this;
  }

  public CatalogEditor recovered(long time) {
    return attach(Catalog.RECOVERED, Bytes.ofLong(time));
  }

  public CatalogEditor removeNode(String id) {
    nodes.remove(id);
    return this;
  }

  public CatalogEditor removeShard(String id) {
    shards.remove(id);
    return this;
  }

  public CatalogEditor removeDatastore(String name) {
    datastores = datastores.minus(name);
    return this;
  }

  public CatalogEditor removeMove(long id) {
    moves.removeIf(move -> move.id() == id);
    return this;
  }

  public CatalogEditor removeSplit(Split split) {
    splits.remove(split);
    return this;
  }

  public CatalogEditor log(long time, String kind, String detail) {
    events.add(new Event(events.isEmpty() ? 1 : events.getLast().number() + 1, time, kind, detail));
    if (events.size() > Catalog.KEPT_EVENTS) {
      events.removeFirst();
    }
    return this;
  }

  /** Logs the change as an event, and ends the edit. */
  public Catalog done(long time, String kind, String detail) {
    return log(time, kind, detail).done();
  }

  public Catalog done() {
    return done(epoch, base.level());
  }

  /** What is learnt without a commit keeps the epoch that the catalog had. */
  Catalog done(long atEpoch, int atLevel) {
    return new Catalog(
        base.cluster(),
        atEpoch,
        atLevel,
        nextId,
        nextNode,
        nextShard,
        settings,
        voters,
        Collections.unmodifiableMap(nodes),
        Collections.unmodifiableMap(shards),
        datastores,
        List.copyOf(moves),
        List.copyOf(splits),
        List.copyOf(events),
        Map.copyOf(attachments));
  }
}

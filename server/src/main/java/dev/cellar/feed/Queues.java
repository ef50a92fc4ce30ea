package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.Remembered;
import dev.cellar.cell.RequestId;
import dev.cellar.raft.Message;
import dev.cellar.routing.Datastores;
import dev.cellar.routing.Router;
import dev.cellar.shard.CellRef;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Operation;
import dev.cellar.shard.Outcome;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A queue is a datastore with one group, whose acknowledged cells are reclaimed. A message's key is
 * its row. Messages without a key share a shard key, and so an order, but each has a row of its
 * own: a dead letter among them does not stop the whole queue.
 */
public record Queues(Groups groups) {
  static final String PREFIX = "queue:";
  private static final String GROUP = "queue";

  /** Begins the row of a message without a key. Keys cannot contain it. */
  private static final String KEYLESS = "\0";

  /** {@code repeated} says that an earlier request with the same id sent it. */
  public record Sent(String id, boolean repeated) {}

  /** Appends a message, unless its id has been seen. The body plays no part in that. */
  record SendMessage(long datastore, CellKey key, Bytes body, RequestId id, long admitted)
      implements Message<Outcome.Written>, Operation<Outcome.Written> {
    @Override
    public List<Lookup> lookups() {
      return List.of(new Lookup(new CellRef(datastore, key), id));
    }

    @Override
    public long bytes() {
      return 4096L + body.length();
    }

    @Override
    public Outcome.Written decide(Draft draft) {
      Optional<Remembered> first = draft.firstResult(datastore, key, id);
      if (first.isPresent()) {
        return new Outcome.Written(first.get().version(), first.get().position(), true);
      }
      long version = draft.head(datastore, key).map(Cell::version).orElse(0L) + 1;
      Cell cell = draft.append(datastore, key, version, body, 0);
      draft.emit(
          new Effect.Remember(
              new Remembered(
                  id.digest(datastore, key),
                  id.lifetime(),
                  key.token(),
                  cell.partition(),
                  cell.position(),
                  version,
                  0)));
      return new Outcome.Written(version, cell.position(), false);
    }
  }

  public static boolean isQueue(Datastore datastore) {
    return isQueue(datastore.name());
  }

  /** What a datastore named "queue" owns has the prefix too, but a further colon. */
  public static boolean isQueue(String datastore) {
    return datastore.startsWith(PREFIX)
        && Datastore.isUserName(datastore.substring(PREFIX.length()));
  }

  public static SourceName named(String queue) {
    return new SourceName(PREFIX + queue, GROUP);
  }

  /** The key that a message was sent with, if any. */
  public static @Nullable String keyOf(Cell message) {
    String row = message.key().row().text();
    return row.startsWith(KEYLESS) ? null : row;
  }

  static String nameOf(Datastore queue) {
    return queue.name().substring(PREFIX.length());
  }

  /** Creates a queue unless the name is taken. {@code partitions} is 0 for the usual number. */
  public Groups.Created create(String queue, GroupSettings settings, int partitions) {
    Datastores.Created created =
        groups
            .datastores()
            .create(
                PREFIX + queue,
                0,
                new DatastoreSettings(
                    Partitioning.HASH,
                    partitions,
                    KEYLESS,
                    DatastoreSettings.DEFAULT_SPLIT_BYTES,
                    0,
                    0),
                ConsumerGroup.created(GROUP, settings, 1).addedTo(Map.of()));
    groups.align(created.datastore());
    return new Groups.Created(named(queue).require(created.datastore()), created.isNew());
  }

  /** In order of name. */
  public List<Source> list() {
    return groups.router().directory().refresh(Router.deadline()).datastores().values().stream()
        .filter(datastore -> isQueue(datastore) && datastore.usable())
        .map(datastore -> named(nameOf(datastore)).require(datastore))
        .sorted(Comparator.comparing(Source::name))
        .toList();
  }

  public void delete(String queue) {
    groups.datastores().drop(groups.find(named(queue)).datastore());
  }

  /** {@code given} is the deduplication id, if any. It counts within the key. */
  public Sent send(String queue, @Nullable Bytes key, Bytes body, @Nullable RequestId given) {
    if (key != null && key.indexOf(Bytes.utf8(KEYLESS)) >= 0) {
      throw CellarException.badRequest("a message's key cannot contain the character U+0000");
    }
    RequestId id = given != null ? given : RequestId.random(ThreadLocalRandom.current());
    Bytes row = key != null ? key : Bytes.utf8(KEYLESS + id.text());
    SourceName name = named(queue);
    try {
      return send(name.find(groups.router()).datastore(), row, body, id);
    } catch (CellarException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return send(name.findFresh(groups.router()).datastore(), row, body, id);
    }
  }

  private Sent send(Datastore queue, Bytes row, Bytes body, RequestId id) {
    CellKey key = new CellKey(queue.settings().token(row), row, Bytes.utf8(id.text()));
    Outcome.Written written =
        groups
            .router()
            .call(
                queue,
                key.token(),
                new SendMessage(queue.id(), key, body, id, groups.router().intake().admit()),
                Consistency.STRONG);
    return new Sent(ChangeIds.of(queue.name(), row, written.position()), written.repeated());
  }
}

package dev.cellar.queue;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupService;
import dev.cellar.consumer.GroupSettings;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.util.Bytes;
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
record QueueService(GroupService groups) {

  private static final String GROUP = "queue";

  /** Begins the row of a message without a key. Keys cannot contain it. */
  private static final String KEYLESS = "\0";

  /** {@code repeated} says that an earlier request with the same id sent it. */
  record Sent(String id, boolean repeated) {}

  /** Appends a message, unless its id has been seen. The body plays no part in that. */
  @JsonTypeName("SendMessage")
  record SendMessage(long datastore, CellKey key, Bytes body, RequestId id, long admitted)
      implements Message<Outcome.Written>, ShardOperation<Outcome.Written> {
    @Override
    public List<Lookup> lookups() {
      return List.of(new Lookup(new CellRef(datastore, key), id));
    }

    @Override
    public long bytes() {
      return 4096L + body.length();
    }

    @Override
    public Outcome.Written decide(DecisionContext context) {
      Optional<RequestRecord> first = context.firstResult(datastore, key, id);
      if (first.isPresent()) {
        return new Outcome.Written(first.get().version(), first.get().position(), true);
      }
      long version = context.head(datastore, key).map(CellVersion::version).orElse(0L) + 1;
      CellVersion cell = context.append(datastore, key, version, body, 0);
      context.emit(
          new Effect.Remember(
              new RequestRecord(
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

  static SubscriptionName named(String queue) {
    return new SubscriptionName(DatastoreNames.queue(queue), GROUP);
  }

  /** The key that a message was sent with, if any. */
  static @Nullable String keyOf(CellVersion message) {
    String row = message.key().row().text();
    return row.startsWith(KEYLESS) ? null : row;
  }

  /** The usable queues, in order of name. */
  static List<GroupTarget> allIn(Catalog catalog) {
    return catalog.datastores().values().stream()
        .filter(datastore -> DatastoreNames.isQueue(datastore.name()) && datastore.usable())
        .flatMap(datastore -> GroupTarget.allOf(datastore).stream())
        .sorted(Comparator.comparing(GroupTarget::name))
        .toList();
  }

  /** Creates a queue unless the name is taken. {@code partitions} is 0 for the usual number. */
  GroupService.Created create(String queue, GroupSettings settings, int partitions) {
    DatastoreService.Created created =
        groups
            .datastores()
            .create(
                DatastoreNames.queue(queue),
                0,
                new DatastoreSettings(
                    Partitioning.HASH,
                    partitions,
                    KEYLESS,
                    DatastoreSettings.DEFAULT_SPLIT_BYTES,
                    0,
                    0),
                GroupDescriptor.created(GROUP, settings, 1).addedTo(Map.of()));
    groups.align(created.datastore());
    return new GroupService.Created(named(queue).require(created.datastore()), created.isNew());
  }

  List<GroupTarget> list() {
    return allIn(groups.router().directory().refresh(ShardRouter.deadline()));
  }

  /** {@code given} is the deduplication id, if any. It counts within the key. */
  Sent send(String queue, @Nullable Bytes key, Bytes body, @Nullable RequestId given) {
    if (key != null && key.indexOf(Bytes.utf8(KEYLESS)) >= 0) {
      throw ProblemException.badRequest("a message's key cannot contain the character U+0000");
    }
    RequestId id = given != null ? given : RequestId.random(ThreadLocalRandom.current());
    Bytes row = key != null ? key : Bytes.utf8(KEYLESS + id.text());
    SubscriptionName name = named(queue);
    try {
      return send(name.find(groups.router()).datastore(), row, body, id);
    } catch (ProblemException e) {
      if (e.code() != ErrorCode.DATASTORE_NOT_FOUND) {
        throw e;
      }
      return send(name.findFresh(groups.router()).datastore(), row, body, id);
    }
  }

  private Sent send(DatastoreDescriptor queue, Bytes row, Bytes body, RequestId id) {
    CellKey key = new CellKey(queue.settings().token(row), row, Bytes.utf8(id.text()));
    Outcome.Written written =
        groups
            .router()
            .call(
                queue,
                key.token(),
                new SendMessage(queue.id(), key, body, id, groups.router().intake().admit()),
                ReadConsistency.STRONG);
    return new Sent(ChangeIds.of(queue.name(), row, written.position()), written.repeated());
  }
}

package dev.cellar.consumer;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedCursor;
import dev.cellar.feed.FeedService;
import dev.cellar.feed.FeedStart;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Creates, changes and deletes consumer groups. Each call records the change in the catalog and
 * returns once every partition has it. If it fails in between, {@link GroupHost} finishes the job.
 */
public record GroupService(DatastoreService datastores, FeedService feed) {
  private static final int MAX_GROUPS = 64;

  /** The group with that name, and whether this call made it. */
  public record Created(GroupTarget target, boolean isNew) {}

  /** Creates a group unless the name is taken. */
  Created create(SubscriptionName name, GroupSettings settings) {
    AtomicBoolean isNew = new AtomicBoolean();
    DatastoreDescriptor changed =
        change(
            name,
            datastore -> {
              datastore.settings().requireLeader("a consumer group");
              isNew.set(GroupDescriptor.find(datastore, name.group()).isEmpty());
              if (!isNew.get()) {
                return datastore.attachments();
              }
              if (GroupDescriptor.allOf(datastore).size() >= MAX_GROUPS) {
                throw ProblemException.refused("a datastore has at most " + MAX_GROUPS + " groups");
              }
              checkRetained(datastore, settings.from());
              return GroupDescriptor.created(name.group(), settings, datastore.revision() + 1)
                  .addedTo(datastore.attachments());
            });
    return new Created(name.require(changed), isNew.get());
  }

  public GroupTarget find(SubscriptionName name) {
    return name.findFresh(router());
  }

  GroupTarget edit(SubscriptionName name, UnaryOperator<GroupSettings> edit) {
    find(name);
    return name.require(change(name, datastore -> edited(name.require(datastore), edit)));
  }

  /** Moves a group back or forward. Its receipts become void. */
  GroupTarget rewind(SubscriptionName name, FeedStart to) {
    return name.require(change(name, datastore -> rewound(name.require(datastore), to)));
  }

  void delete(SubscriptionName name) {
    change(
        name,
        datastore -> {
          name.require(datastore);
          Map<String, Bytes> rest = new HashMap<>(datastore.attachments());
          rest.remove(GroupDescriptor.PREFIX + name.group());
          return rest;
        });
  }

  /** The lag of each of a datastore's groups, in their order. */
  public List<Lag> measure(
      DatastoreDescriptor datastore, List<GroupDescriptor> groups, int maxRows) {
    if (groups.isEmpty()) {
      return List.of();
    }
    List<List<Lag>> shares =
        new FanOut(router(), datastore)
            .range(TokenRange.ALL, scope -> new MeasureLag(scope, groups, maxRows));
    return IntStream.range(0, groups.size())
        .mapToObj(i -> shares.stream().map(share -> share.get(i)).reduce(Lag.NONE, Lag::plus))
        .toList();
  }

  public ShardRouter router() {
    return datastores.router();
  }

  /** Returns once every partition has the groups of this revision of the datastore. */
  public void align(DatastoreDescriptor datastore) {
    DatastoreService.finishRecorded(() ->
        new FanOut(router(), datastore)
            .range(TokenRange.ALL, scope -> AlignGroups.of(scope, datastore)));
  }

  private static Map<String, Bytes> edited(GroupTarget target, UnaryOperator<GroupSettings> edit) {
    DatastoreDescriptor datastore = target.datastore();
    GroupSettings wanted = edit.apply(target.group().settings());
    return wanted.equals(target.group().settings())
        ? datastore.attachments()
        : target.group().edited(wanted, datastore.revision() + 1).addedTo(datastore.attachments());
  }

  private Map<String, Bytes> rewound(GroupTarget target, FeedStart to) {
    DatastoreDescriptor datastore = target.datastore();
    checkRetained(datastore, to);
    return target.group().rewound(to, datastore.revision() + 1).addedTo(datastore.attachments());
  }

  private DatastoreDescriptor change(
      SubscriptionName name, Function<DatastoreDescriptor, Map<String, Bytes>> attachments) {
    DatastoreDescriptor changed =
        datastores.alter(
            name.datastore(),
            datastore -> {
              Map<String, Bytes> wanted = attachments.apply(datastore);
              return wanted.equals(datastore.attachments())
                  ? datastore
                  : datastore.altered(datastore.settings(), wanted);
            });
    align(changed);
    return changed;
  }

  /** Reading from there fails if changes after it have been purged. */
  private void checkRetained(DatastoreDescriptor datastore, FeedStart start) {
    if (start.after() >= 0) {
      feed.read(datastore, FeedCursor.at(datastore.id(), start), 1, 0, false);
    }
  }
}

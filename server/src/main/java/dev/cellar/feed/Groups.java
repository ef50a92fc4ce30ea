package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.routing.Datastores;
import dev.cellar.routing.Router;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Creates, changes and deletes consumer groups. Each call records the change in the catalog and
 * returns once every partition has it. Should it die in between, {@link Upkeep} finishes the job.
 */
public record Groups(Datastores datastores, Feed feed) {
  private static final int MAX_GROUPS = 64;

  /** The group with that name, and whether this call made it. */
  public record Created(Source source, boolean isNew) {}

  /** Creates a group unless the name is taken. */
  public Created create(SourceName name, GroupSettings settings) {
    AtomicBoolean isNew = new AtomicBoolean();
    Datastore changed =
        change(
            name,
            datastore -> {
              datastore.settings().requireLeader("a consumer group");
              isNew.set(ConsumerGroup.find(datastore, name.group()).isEmpty());
              if (!isNew.get()) {
                return datastore.attachments();
              }
              if (ConsumerGroup.allOf(datastore).size() >= MAX_GROUPS) {
                throw CellarException.refused("a datastore has at most " + MAX_GROUPS + " groups");
              }
              checkRetained(datastore, settings.from());
              return ConsumerGroup.created(name.group(), settings, datastore.revision() + 1)
                  .addedTo(datastore.attachments());
            });
    return new Created(name.require(changed), isNew.get());
  }

  public Source find(SourceName name) {
    return name.findFresh(router());
  }

  public Source edit(SourceName name, UnaryOperator<GroupSettings> edit) {
    find(name);
    return name.require(
        change(
            name,
            datastore -> {
              ConsumerGroup group = name.require(datastore).group();
              GroupSettings wanted = edit.apply(group.settings());
              return wanted.equals(group.settings())
                  ? datastore.attachments()
                  : group.edited(wanted, datastore.revision() + 1).addedTo(datastore.attachments());
            }));
  }

  /** Moves a group back or forward. Its receipts become void. */
  public Source rewind(SourceName name, Start to) {
    return name.require(
        change(
            name,
            datastore -> {
              ConsumerGroup group = name.require(datastore).group();
              checkRetained(datastore, to);
              return group.rewound(to, datastore.revision() + 1).addedTo(datastore.attachments());
            }));
  }

  public void delete(SourceName name) {
    change(
        name,
        datastore -> {
          name.require(datastore);
          Map<String, Bytes> rest = new HashMap<>(datastore.attachments());
          rest.remove(ConsumerGroup.PREFIX + name.group());
          return rest;
        });
  }

  /** The lag of each of a datastore's groups, in their order. */
  public List<Lag> measure(Datastore datastore, List<ConsumerGroup> groups, int maxRows) {
    if (groups.isEmpty()) {
      return List.of();
    }
    List<List<Lag>> shares =
        Scope.everywhere(router(), datastore, scope -> new MeasureLag(scope, groups, maxRows));
    return IntStream.range(0, groups.size())
        .mapToObj(i -> shares.stream().map(share -> share.get(i)).reduce(Lag.NONE, Lag::plus))
        .toList();
  }

  public Router router() {
    return datastores.router();
  }

  void align(Datastore datastore) {
    try {
      Scope.everywhere(router(), datastore, scope -> AlignGroups.of(scope, datastore));
    } catch (CellarException e) {
      throw new CellarException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the change is recorded, and completes by itself once every shard answers: "
              + e.getMessage());
    }
  }

  private Datastore change(SourceName name, Function<Datastore, Map<String, Bytes>> attachments) {
    Datastore changed =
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
  private void checkRetained(Datastore datastore, Start start) {
    if (start.after() >= 0) {
      feed.read(datastore, Cursor.at(datastore.id(), start), 1, 0);
    }
  }
}

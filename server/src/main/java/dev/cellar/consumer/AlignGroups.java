package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.feed.FeedStart;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.PartitionState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Brings partitions' notes into line with one revision of a datastore's groups. It can be repeated,
 * and never undoes what a later revision did to a note. A late one can bring back the note of a
 * deleted group, which {@link GroupHost} then removes again.
 */
@JsonTypeName("AlignGroups")
record AlignGroups(TokenScope scope, long revision, List<GroupDescriptor> groups)
    implements Message<TokenScope.Covered<Boolean>>, ShardOperation<TokenScope.Covered<Boolean>> {
  static AlignGroups of(TokenScope scope, DatastoreDescriptor datastore) {
    return new AlignGroups(scope, datastore.revision(), GroupDescriptor.allOf(datastore));
  }

  /** It only spreads what the catalog has recorded already. */
  @Override
  public boolean tookEffect(TokenScope.Covered<Boolean> reply) {
    return false;
  }

  @Override
  public TokenScope.Covered<Boolean> decide(DecisionContext context) {
    return scope.answer(
        context.state(),
        pieces -> {
          for (TokenScope.Piece piece : pieces) {
            changes(piece.partition(), context.now())
                .forEach((name, progress) ->
                    GroupNotes.save(context, scope.datastore(), piece.partition(), name, progress));
          }
          return true;
        });
  }

  /** The new progress, or null for none, of each group whose notes are out of line. */
  Map<String, @Nullable GroupProgress> changes(PartitionState partition, long now) {
    Map<String, @Nullable GroupProgress> changes = new HashMap<>();
    for (String name : GroupNotes.groups(partition.notes())) {
      if (GroupNotes.summary(partition.notes(), name).orElseThrow().terms().edition().edited()
          <= revision) {
        changes.put(name, null);
      }
    }
    for (GroupDescriptor group : groups) {
      GroupProgress known =
          GroupNotes.progress(partition.notes(), group.name(), partition.range()).orElse(null);
      GroupProgress aligned = align(known, group, partition, now);
      if (GroupNotes.edits(partition.notes(), group.name(), aligned).isEmpty()) {
        changes.remove(group.name());
      } else {
        changes.put(group.name(), aligned);
      }
    }
    return changes;
  }

  private static GroupProgress align(
      @Nullable GroupProgress known, GroupDescriptor group, PartitionState partition, long now) {
    GroupDescriptor.Edition edition = group.edition();
    boolean paused = group.settings().paused();
    boolean previous = group.settings().previous();
    boolean unordered = group.settings().unordered();
    if (known != null && known.terms().edition().edited() >= edition.edited()) {
      return known;
    }
    if (known != null && known.terms().edition().placed() == edition.placed()) {
      return known.with(
          new GroupProgress.Terms(edition, paused, known.terms().purged(), previous, unordered));
    }
    long after = group.start().position(now);
    boolean purged =
        !group.start().equals(FeedStart.OLDEST) && after < partition.extent().purgedThrough();
    GroupProgress.Terms terms =
        new GroupProgress.Terms(edition, paused, purged, previous, unordered);
    return known != null && known.terms().edition().created() == edition.created()
        ? known.rewound(terms, after)
        : GroupProgress.startingAfter(terms, after);
  }
}

package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.raft.Message;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Operation;
import dev.cellar.shard.Part;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Brings partitions' notes into line with one revision of a datastore's groups. It can be repeated,
 * and never undoes what a later revision did to a note. A late one can bring back the note of a
 * deleted group, which {@link Upkeep} then removes again.
 */
record AlignGroups(Scope scope, long revision, List<ConsumerGroup> groups)
    implements Message<Scope.Covered<Boolean>>, Operation<Scope.Covered<Boolean>> {
  static AlignGroups of(Scope scope, Datastore datastore) {
    return new AlignGroups(scope, datastore.revision(), ConsumerGroup.allOf(datastore));
  }

  /** It only spreads what the catalog has recorded already. */
  @Override
  public boolean tookEffect(Scope.Covered<Boolean> reply) {
    return false;
  }

  @Override
  public Scope.Covered<Boolean> decide(Draft draft) {
    return scope.answer(
        draft.state(),
        pieces -> {
          for (Scope.Piece piece : pieces) {
            Part part = piece.part();
            changes(part, draft.now())
                .forEach((name, standing) ->
                    GroupNotes.save(draft, scope.datastore(), part, name, standing.orElse(null)));
          }
          return true;
        });
  }

  /** The new standing, or none, of each group whose notes are out of line. */
  Map<String, Optional<Standing>> changes(Part part, long now) {
    Map<String, Optional<Standing>> changes = new HashMap<>();
    for (String name : GroupNotes.groups(part.notes())) {
      if (GroupNotes.progress(part.notes(), name).orElseThrow().terms().edition().edited()
          <= revision) {
        changes.put(name, Optional.empty());
      }
    }
    for (ConsumerGroup group : groups) {
      Standing known = GroupNotes.standing(part.notes(), group.name(), part.range()).orElse(null);
      Standing aligned = align(known, group, part, now);
      if (aligned.equals(known)
          && aligned.asides().size() == GroupNotes.asides(part.notes(), group.name()).size()) {
        changes.remove(group.name());
      } else {
        changes.put(group.name(), Optional.of(aligned));
      }
    }
    return changes;
  }

  private static Standing align(
      @Nullable Standing known, ConsumerGroup group, Part part, long now) {
    ConsumerGroup.Edition edition = group.edition();
    boolean paused = group.settings().paused();
    if (known != null && known.terms().edition().edited() >= edition.edited()) {
      return known;
    }
    if (known != null && known.terms().edition().placed() == edition.placed()) {
      return known.with(new Standing.Terms(edition, paused, known.terms().purged()));
    }
    long after = group.start().position(now);
    boolean purged = !group.start().equals(Start.OLDEST) && after < part.extent().purgedThrough();
    Standing.Terms terms = new Standing.Terms(edition, paused, purged);
    return known != null && known.terms().edition().created() == edition.created()
        ? known.placed(terms, after)
        : new Standing(terms, Lane.after(after), Turn.FIRST, List.of());
  }
}

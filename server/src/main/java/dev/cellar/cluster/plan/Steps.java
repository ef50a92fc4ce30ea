package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;

/** What each step does to the catalog, and how it reads. */
public final class Steps {
  private Steps() {}

  /** A hold is not, and neither is a split until its shard has named the median. */
  public static boolean isRecorded(Step step) {
    return !(step instanceof Step.Hold || step instanceof Step.StartSplit);
  }

  /** Returns the catalog with the step and its event in it, if it is one that is recorded. */
  public static Catalog apply(Catalog catalog, Step step, long now) {
    if (!isRecorded(step)) {
      return catalog;
    }
    CatalogEditor edit = catalog.edit();
    switch (step) {
      case Step.Assign it -> edit.put(catalog.node(it.node()).inShard(it.shard()));
      case Step.ChangeVoters it ->
          edit.putVoters(it.group(), catalog.votersOf(it.group()).changingTo(it.voters()));
      case Step.FormShard it -> {
        String shard = edit.newShardId();
        edit.put(new Shard(shard, Voters.foundedBy(it.nodes()), false));
        it.nodes().forEach(node -> edit.put(catalog.node(node).inShard(shard)));
      }
      case Step.DissolveShard it -> {
        catalog.nodesOf(it.shard()).forEach(node -> edit.put(node.inShard(null)));
        edit.removeShard(it.shard());
      }
      case Step.Forget it -> edit.removeNode(it.node());
      case Step.StartMove it -> {
        DatastoreDescriptor datastore = catalog.datastore(it.datastore()).orElseThrow();
        String from = datastore.partition(it.partition()).orElseThrow().shard();
        edit.put(
            new Move(
                edit.newId(), it.datastore(), it.partition(), from, it.to(), Move.Phase.COPYING));
      }
      case Step.AbortMove it ->
          catalog.moves().stream()
              .filter(move -> move.id() == it.move() && move.phase() == Move.Phase.COPYING)
              .forEach(move -> edit.put(move.inPhase(Move.Phase.ABORTING)));
      case Step.StartSplit _, Step.Hold _ -> {}
    }
    return edit.done(now, kind(step), describe(catalog, step));
  }

  /** A stable name for the kind of step, which is also the kind of its event. */
  public static String kind(Step step) {
    return switch (step) {
      case Step.Assign _ -> "assign";
      case Step.ChangeVoters _ -> "change-voters";
      case Step.FormShard _ -> "form-shard";
      case Step.DissolveShard _ -> "dissolve-shard";
      case Step.Forget _ -> "forget";
      case Step.StartMove _ -> "move";
      case Step.AbortMove _ -> "abort-move";
      case Step.StartSplit _ -> "split";
      case Step.Hold _ -> "hold";
    };
  }

  /** The step and its reason, in one line. */
  public static String describe(Catalog catalog, Step step) {
    String action =
        switch (step) {
          case Step.Assign it ->
              "make %s %s: "
                  .formatted(
                      it.node(), it.shard() == null ? "a spare" : "a standby of " + it.shard());
          case Step.ChangeVoters it ->
              "change the voters of %s to %s: "
                  .formatted(Phrases.group(it.group()), Phrases.list(it.voters()));
          case Step.FormShard it -> "form a shard of %s: ".formatted(Phrases.list(it.nodes()));
          case Step.DissolveShard it -> "dissolve %s: ".formatted(it.shard());
          case Step.Forget it -> "forget %s: ".formatted(it.node());
          case Step.StartMove it ->
              "move %s to %s: "
                  .formatted(partition(catalog, it.datastore(), it.partition()), it.to());
          case Step.AbortMove it -> "give up move %d: ".formatted(it.move());
          case Step.StartSplit it ->
              "split %s: ".formatted(partition(catalog, it.datastore(), it.partition()));
          case Step.Hold _ -> "";
        };
    return action + step.reason();
  }

  private static String partition(Catalog catalog, long datastore, long partition) {
    String name = catalog.datastore(datastore).map(DatastoreDescriptor::name).orElse("?");
    return "partition %d of %s".formatted(partition, name);
  }
}

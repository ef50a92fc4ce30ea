package dev.cellar.audit;

import dev.cellar.catalog.Catalog;
import dev.cellar.error.ProblemException;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The kinds and targets that events can have. A filter for any other is refused, since its empty
 * list would read as if nobody had done the thing.
 */
final class EventNames {
  private static final List<String> COMMANDS =
      List.of(
          "create",
          "settings",
          "drop",
          "erase",
          "backup",
          "restore",
          "token",
          "rewind",
          "replay",
          "discard",
          "drain",
          "maintenance",
          "split",
          "pin",
          "recover",
          "level",
          "advance");

  private static final List<String> STEPS =
      List.of(
          "join",
          "assign",
          "change-voters",
          "form-shard",
          "dissolve-shard",
          "forget",
          "move",
          "abort-move",
          "move-done",
          "move-aborted",
          "address",
          "relearn",
          "ring-change",
          "ring-done",
          "node-silent",
          "node-back",
          "leader");

  private static final Pattern TARGET =
      Pattern.compile(
          "cluster|settings|(queues|tokens|nodes|shards)(/[^/]+)?"
              + "|datastores(/[^/]+(/(indexes|groups)(/[^/]+)?)?)?");

  private EventNames() {}

  /** The catalog may also have steps that another release recorded. */
  static String checkKind(String kind, Catalog catalog) {
    if (!COMMANDS.contains(kind)
        && !STEPS.contains(kind)
        && catalog.events().stream().noneMatch(it -> it.kind().equals(kind))) {
      throw ProblemException.badRequest(
          "no event has the kind '%s'; commands have %s; the orchestrator's steps have %s"
              .formatted(kind, String.join(", ", COMMANDS), String.join(", ", STEPS)));
    }
    return kind;
  }

  static String checkTarget(String target) {
    if (!TARGET.matcher(target).matches()) {
      throw ProblemException.badRequest(
          "target must be datastores/NAME, datastores/NAME/indexes/NAME, datastores/NAME/groups/NAME, queues/NAME, tokens/NAME, nodes/ID, shards/ID, settings or cluster, not '%s'"
              .formatted(target));
    }
    return target;
  }
}

package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;

/**
 * The tries at a step whose writes fit no transaction. Each is noted before it writes, in a JSON
 * object beside the step's record. Until that record follows, only idempotency keys stop a repeat.
 * Those expire and are in no backup, so the note says where and when it was made.
 */
record OpenTries(CellKey cell) {
  static final Problem IN_DOUBT =
      new Problem(
          ErrorCode.REFUSED,
          "an earlier delivery may have made this write, before a restore or a day ago; look at the cell, and then discard the change");

  /** It leaves an hour for the write to arrive, and for the shards' clocks to differ. */
  private static final long KEYS_LAST_MICROS = RequestId.Lifetime.DAY.micros() / 24 * 23;

  /** Whether the idempotency keys of all the tries that a get has found are still in force. */
  static boolean covered(Outcome got, String home, long now) {
    return !(got instanceof Outcome.Found(var stored))
        || JsonFields.tree(requireNonNull(stored.body()))
            .valueStream()
            .allMatch(it -> covered(it, home, now));
  }

  private static boolean covered(JsonNode note, String home, long now) {
    return note.path("home").asText().equals(home)
        && now - note.path("time").asLong() < KEYS_LAST_MICROS;
  }

  /**
   * {@code home} names the cluster and the datastore of records, and so differs after a restore.
   */
  CellOp begin(String name, String home, long now) {
    ObjectNode patch = JsonFields.MAPPER.createObjectNode();
    patch.putObject(name).put("home", home).put("time", now);
    return merge(patch);
  }

  CellOp checkNone() {
    return new CellOp(CellOp.Kind.CHECK, cell, null, Condition.ABSENT, 0, 0, null);
  }

  CellOp cancel(String name) {
    return merge(JsonFields.MAPPER.createObjectNode().putNull(name));
  }

  private CellOp merge(ObjectNode patch) {
    return new CellOp(
        CellOp.Kind.PATCH, cell, Bytes.utf8(patch.toString()), Condition.NONE, 0, 0, null);
  }
}

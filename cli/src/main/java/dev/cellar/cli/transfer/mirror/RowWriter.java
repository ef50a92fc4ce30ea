package dev.cellar.cli.transfer.mirror;

import static dev.cellar.cli.transfer.importing.SourceTable.quote;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.cli.transfer.importing.SourceTable.Column;
import dev.cellar.cli.transfer.importing.SourceTable.Converted;
import dev.cellar.cli.transfer.importing.SqlType;
import dev.cellar.client.Change;
import dev.cellar.client.Json;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies changes to one table, inside its caller's transaction. */
record RowWriter(MirroredTable table) {
  /** Throws {@link Values.Misfit}, perhaps after a write, unless the row ends up as the body. */
  void apply(Change change) {
    SourceDatabase database = table.source().database();
    String key = change.row();
    String name = quote(table.name());
    String where = " WHERE " + table.matching(List.of(key));
    List<Converted> found = new ArrayList<>();
    table.source().keysOnly().select(where + " FOR UPDATE", found::add);
    boolean exists = found.stream().anyMatch(row -> key.equals(row.key()));
    if (change.deleted()) {
      if (exists) { // Under a collation, the row found may be another cell's.
        database.execute("DELETE FROM " + name + where, List.of());
      }
      return;
    }
    JsonNode body = objectOf(change.body());
    List<String> literals = table.literals(key);
    if (literals.isEmpty()) {
      throw new Values.Misfit(
          "the row key is not a value of " + String.join(", ", table.keyNames()));
    }
    List<String> assignments = new ArrayList<>();
    List<@Nullable Object> parameters = new ArrayList<>();
    for (Column column : table.source().columns()) {
      int part = table.keyNames().indexOf(column.name());
      JsonNode field = body.path(column.name());
      if (column.generated()) {
        continue;
      }
      String value = "?";
      if (part >= 0) {
        value = literals.get(part);
      } else if (field.isMissingNode() && column.type() != SqlType.JSON) {
        value = "DEFAULT";
      } else {
        parameters.add(Values.parameter(column, field));
      }
      assignments.add(quote(column.name()) + " = " + value);
    }
    // ON DUPLICATE KEY would also fire on a secondary key, and overwrite another row.
    String set = " SET " + String.join(", ", assignments);
    database.execute(
        exists ? "UPDATE " + name + set + where : "INSERT INTO " + name + set, parameters);
    requireStored(key, body);
  }

  private JsonNode objectOf(Json json) {
    JsonNode body;
    try {
      body = json.tree();
    } catch (IllegalArgumentException _) {
      throw new Values.Misfit("the body has a number that no column can hold");
    }
    if (!body.isObject()) {
      throw new Values.Misfit("the body is not an object");
    }
    List<String> unknown = Values.unknown(table.source(), body);
    if (!unknown.isEmpty()) {
      throw new Values.Misfit("the table has no column " + String.join(", ", unknown));
    }
    return body;
  }

  /** Even in strict mode a server rounds and trims, so the row is read back. */
  private void requireStored(String key, JsonNode body) {
    List<Converted> rows = new ArrayList<>();
    table.read(List.of(key), table.source(), rows::add);
    Json stored = rows.isEmpty() ? null : rows.getFirst().body();
    if (stored == null) {
      throw new Values.Misfit(
          rows.isEmpty()
              ? "the table would spell the row key in another way"
              : rows.getFirst().problem());
    }
    JsonNode row = stored.tree();
    for (Column column : table.source().columns()) {
      JsonNode field = body.path(column.name());
      if (!column.generated()
          && !field.isMissingNode()
          && !Values.same(column, row.path(column.name()), field)) {
        throw new Values.Misfit(
            "the column %s would hold %.100s".formatted(column.name(), row.path(column.name())));
      }
    }
  }
}

package dev.cellar.dynamo;

import dev.cellar.auth.Grant;
import dev.cellar.http.Request;
import dev.cellar.item.DynamoException;
import org.jspecify.annotations.Nullable;

/**
 * One request for an operation whose role the caller has. A handler gets its tables here, which
 * checks the input that it has read so far, and that the caller's token covers each table.
 */
record DynamoCall(Request http, Input input, Grant grant, Tables tables) {
  /** For operations on items. */
  DynamoTable table(String name) {
    DynamoTable table = tables.find(covered(name));
    if (table == null) {
      throw notFound("Requested resource not found");
    }
    return table;
  }

  /** The same for a read of an index, which this node may not have heard of yet. */
  DynamoTable tableWith(String name, @Nullable String index) {
    DynamoTable known = table(name);
    if (index != null && known.index(index).filter(it -> it.descriptor().ready()).isEmpty()) {
      tables.refresh();
      return table(name);
    }
    return known;
  }

  /** For operations on the table itself, which must see its latest definition. */
  DynamoTable freshTable(String name) {
    DynamoTable table = tables.fresh(covered(name));
    if (table == null) {
      throw notFound("Requested resource not found: Table: " + name + " not found");
    }
    return table;
  }

  Invocation invocation() {
    return Invocation.of(http);
  }

  /** Refuses a table that the token does not cover, whether or not it exists. */
  String covered(String table) {
    input.check();
    if (!grant.covers(table)) {
      throw grant.outOfScope().exception();
    }
    http.caller().concerns(table);
    return table;
  }

  static DynamoException notFound(String message) {
    return new DynamoException(Answers.NOT_FOUND, message);
  }
}

package dev.cellar.index;

import dev.cellar.item.KeySchema;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A secondary index of a table of DynamoDB's API. It covers the cells of every column.
 *
 * @param table the keys of its table
 * @param local whether it was declared as a local index. Both kinds are kept in the same way.
 * @param included the attributes that it shows beside all those keys, or null for every one
 */
public record ItemIndex(
    KeySchema keys, KeySchema table, boolean local, @Nullable List<String> included) {

  public boolean projects(String attribute) {
    return included == null
        || keys.has(attribute)
        || table.has(attribute)
        || included.contains(attribute);
  }

  /** What it shows of a stored item. */
  public Bytes project(Bytes item) {
    if (included == null) {
      return item;
    }
    JsonBuffer out = new JsonBuffer(128).append('{');
    JsonCursor cursor = new JsonCursor(JsonSlice.of(item));
    cursor.enter();
    for (boolean first = true; cursor.next(); ) {
      cursor.passName();
      JsonSlice name = cursor.name();
      JsonSlice value = cursor.value();
      if (projects(name.string())) {
        (first ? out : out.append(',')).append(name).append(':').append(value);
        first = false;
      }
    }
    return out.append('}').toBytes();
  }
}

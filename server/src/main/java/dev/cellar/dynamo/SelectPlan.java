package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.expression.Statement;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.http.PageCursors;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.StoredForm;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A {@code SELECT} as a query for each partition key that it names, or else as a scan. Its whole
 * {@code WHERE} then filters what those read.
 */
record SelectPlan(
    Statement.Select select,
    DynamoTable table,
    DynamoTable.@Nullable Index index,
    List<ItemRange> ranges) {
  private static final int PAGE_BYTES = 1 << 20;

  /**
   * What a {@code NextToken} holds.
   *
   * @param plan tells the statement that it is for from others
   * @param after the last key that was read in that range, in the wire's form; null at its start
   */
  record SelectCursor(long plan, int range, @Nullable Bytes after) {}

  /** The stored items that are returned, and the {@link ItemSize} of those that were read. */
  record Rows(List<Bytes> items, long bytesRead, @Nullable String nextToken) {}

  static SelectPlan of(Statement.Select select, DynamoTable table, boolean consistent) {
    DynamoTable.Index index =
        select.index() == null ? null : table.readable(select.index(), consistent);
    KeySchema keys = index == null ? table.keys() : index.spec().keys();
    WhereKeys where = new WhereKeys(select.where());
    List<AttributeValue> partitions = where.values(keys.partition());
    checkOrder(select, keys, partitions);
    if (partitions == null) {
      return new SelectPlan(select, table, index, List.of(ItemRange.scan(table, index, 0, 1)));
    }
    KeyCondition.Comparison range = where.range(keys);
    boolean descending = descending(select, keys.sort());
    List<ItemRange> ranges =
        (descending(select, keys.partition()) ? partitions.reversed() : partitions)
            .stream()
                .map(it -> new KeyCondition(keys.checkValue(keys.partition(), it), range))
                .map(it -> ItemRange.query(table, index, it, descending))
                .toList();
    return new SelectPlan(select, table, index, ranges);
  }

  /** What a select shows of a stored item. A nested value goes by the end of its path. */
  static Bytes columns(Statement.Select select, Bytes item) {
    if (select.paths().isEmpty()) {
      return item;
    }
    Map<String, AttributeValue> columns = new LinkedHashMap<>();
    for (DocumentPath path : select.paths()) {
      JsonSlice value = path.valueIn(JsonSlice.of(item), WorkLimit.none());
      if (value != null) {
        columns.put(path.lastName(), StoredForm.read(value));
      }
    }
    return StoredForm.writeItem(columns);
  }

  /** {@code limit} counts the items that are read, whether or not they match. */
  Rows page(ItemReads reads, int limit, @Nullable String token) {
    SelectCursor cursor = token == null ? new SelectCursor(digest(), 0, null) : decode(token);
    ItemProjection wanted =
        select.paths().isEmpty()
            ? null
            : ItemProjection.ofAttributes(
                select.paths().stream().map(DocumentPath::attribute).toList());
    boolean query = ranges.stream().allMatch(it -> it.partition() != null);
    boolean whole = new ItemOutput(null, select.where(), wanted).needsWholeItems(index, query);
    FilterMatcher matcher = new FilterMatcher(select.where());
    List<Bytes> items = new ArrayList<>();
    long bytes = 0;
    int left = limit;
    while (cursor.range < ranges.size()) {
      ItemRange range = ranges.get(cursor.range);
      ItemReads.Page page =
          reads.page(
              cursor.after == null
                  ? range
                  : range.after(WireForm.readItem(JsonSlice.of(cursor.after))),
              left,
              whole);
      for (Bytes item : page.items()) {
        if (matcher.matches(item)) {
          items.add(columns(select, item));
        }
      }
      bytes += page.bytes();
      left -= page.items().size();
      Map<String, AttributeValue> last = page.lastKey();
      cursor =
          last == null
              ? new SelectCursor(cursor.plan, cursor.range + 1, null)
              : new SelectCursor(cursor.plan, cursor.range, WireForm.writeItem(last));
      if (last != null || bytes >= PAGE_BYTES) {
        break;
      }
    }
    return new Rows(items, bytes, cursor.range < ranges.size() ? PageCursors.encode(cursor) : null);
  }

  private SelectCursor decode(String token) {
    SelectCursor cursor = PageCursors.decode("NextToken", token, SelectCursor.class);
    if (cursor.plan != digest() || cursor.range < 0 || cursor.range >= ranges.size()) {
      throw validation("NextToken does not match request");
    }
    if (cursor.after != null) {
      JsonText.checkBody(cursor.after);
    }
    return cursor;
  }

  private long digest() {
    HashStream64 hash =
        Hashing.xxh3_64()
            .hashStream()
            .putLong(table.datastore().id())
            .putString(index == null ? "" : index.name())
            .putLong(select.where().fingerprint());
    select.order().forEach(it -> it.path().addTo(hash.putBoolean(it.descending())));
    return hash.getAsLong();
  }

  private static boolean descending(Statement.Select select, @Nullable KeyAttribute key) {
    return key != null
        && select.order().stream()
            .anyMatch(it -> it.descending() && it.path().attribute().equals(key.name()));
  }

  private static void checkOrder(
      Statement.Select select, KeySchema keys, @Nullable List<AttributeValue> partitions) {
    if (select.order().isEmpty()) {
      return;
    }
    if (partitions == null) {
      throw validation(
          select.where().conjuncts().isEmpty()
              ? "Must have WHERE clause in the statement when using ORDER BY clause."
              : "Must have at least one non-optional hash key condition in WHERE clause when using ORDER BY clause.");
    }
    Set<String> named = new HashSet<>();
    for (Statement.OrderBy order : select.order()) {
      String name = order.path().attribute();
      if (order.path().nested() || !keys.has(name) || !named.add(name)) {
        throw validation(
            "Variable reference %s in ORDER BY clause must be part of the primary key, and occur once"
                .formatted(JsonText.brief(name)));
      }
    }
    if (partitions.size() > 1
        && !select.order().getFirst().path().attribute().equals(keys.partition().name())) {
      throw validation(
          "Must have hash key in ORDER BY clause when more than one hash key condition specified in WHERE clause.");
    }
  }
}

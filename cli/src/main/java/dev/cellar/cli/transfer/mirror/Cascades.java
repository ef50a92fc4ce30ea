package dev.cellar.cli.transfer.mirror;

import static dev.cellar.cli.transfer.importing.SourceTable.quote;
import static java.util.stream.Collectors.joining;

import dev.cellar.cli.transfer.importing.SqlType;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Where;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows that foreign keys may have changed, which the log does not show. They are the
 * cells that name a changed parent. Where that cannot be asked, the table is compared whole.
 *
 * <p>A row is read at some time after its event, so its cell can already show a cascade that the
 * mirror has yet to reach in the log. Such a cell no longer leads to its own children. So the keys
 * of tables in the middle of a chain are remembered until the log is past their reading.
 */
final class Cascades {
  private static final int MOST_KEYS = 20_000;
  private static final int PARENTS_IN_A_QUERY = 500;
  private static final String WHY = "a foreign key may have changed it";

  private record Recent(LogPosition readAt, String table, Set<String> keys) {}

  private final CellarClient client;
  private final Schema schema;
  private final Deque<Recent> recent = new ArrayDeque<>();
  private int recentKeys;

  /** Up to here, cells can be ahead of the log that {@link #recent} does not have. */
  private LogPosition blindUntil;

  Cascades(CellarClient client, Schema schema, LogPosition logEnd) {
    this.client = client;
    this.schema = schema;
    blindUntil = logEnd;
  }

  /** Records that a pass has read rows of a table. */
  void passed(String table, Source source) {
    if (inTheMiddle(table)) {
      blindUntil = source.logEnd();
    }
  }

  /** Records that these rows were just read. */
  void remember(String table, Set<String> keys, Source source) {
    if (inTheMiddle(table) && !keys.isEmpty()) {
      LogPosition end = source.logEnd();
      recent.add(new Recent(end, table, keys));
      recentKeys += keys.size();
      while (recentKeys > MOST_KEYS) {
        blindUntil = end;
        recentKeys -= recent.remove().keys.size();
      }
    }
  }

  /**
   * The keys to compare for changes that start at {@code from}. It may add to their unknown tables.
   */
  Map<String, Set<String>> suspects(Changes changes, LogPosition from) {
    while (!recent.isEmpty() && !from.before(recent.element().readAt)) {
      recentKeys -= recent.remove().keys.size();
    }
    record Step(ForeignKey key, Set<String> parents) {}
    Deque<Step> steps = new ArrayDeque<>();
    changes.tables.forEach((table, touched) -> {
      for (ForeignKey key : schema.cascadesFrom(table)) {
        if (key.onUpdate() && touched.updated && !referencesKey(key)) {
          changes.doubt(List.of(key.child()), WHY);
        }
        steps.add(new Step(key, key.onDelete() ? touched.deleted : Set.of()));
        steps.add(new Step(key, key.onUpdate() ? touched.moved : Set.of()));
      }
    });
    Map<String, Set<String>> suspects = new HashMap<>();
    while (!steps.isEmpty()) {
      Step step = steps.remove();
      String child = step.key.child();
      if (step.parents.isEmpty() || changes.unknown.containsKey(child)) {
        continue;
      }
      Set<String> found = children(step.key, List.copyOf(step.parents));
      if (found == null
          || found.size() + suspects.values().stream().mapToInt(Set::size).sum() > 2 * MOST_KEYS) {
        changes.doubt(List.of(child), WHY);
        continue;
      }
      if (inTheMiddle(child)) {
        found.addAll(changes.keysOf(child));
        recent.stream().filter(it -> it.table.equals(child)).forEach(it -> found.addAll(it.keys));
      }
      Set<String> known = suspects.computeIfAbsent(child, _ -> new HashSet<>());
      found.removeAll(known);
      known.addAll(found);
      for (ForeignKey next : schema.cascadesFrom(child)) {
        if (from.before(blindUntil)) {
          changes.doubt(List.of(next.child()), WHY);
        } else {
          steps.add(new Step(next, found));
        }
      }
    }
    return suspects;
  }

  /** The keys that may belong to these parents, or null if they cannot be told or are too many. */
  private @Nullable Set<String> children(ForeignKey key, List<String> parents) {
    if (!referencesKey(key)) {
      return null;
    }
    MirroredTable parent = schema.table(key.parent());
    MirroredTable child = schema.table(key.child());
    Set<String> found = new HashSet<>();
    for (int from = 0; from < parents.size(); from += PARENTS_IN_A_QUERY) {
      List<List<String>> keys =
          parents.subList(from, Math.min(parents.size(), from + PARENTS_IN_A_QUERY)).stream()
              .filter(row -> !parent.literals(row).isEmpty())
              .map(row -> MirroredTable.split(row, parent.key().size()))
              .toList();
      if (keys.isEmpty()) {
        continue;
      }
      Where where = null;
      List<String> sql = new ArrayList<>();
      for (int i = 0; i < key.columns().size(); i++) {
        int part = indexOf(parent.keyNames(), key.referenced().get(i));
        KeyColumn column = parent.key().get(part);
        SqlType type = column.column().type();
        // Text is left out, since a collation lets a child spell its parent in another way.
        if (type == SqlType.EXACT_NUMBER || type == SqlType.ADDRESS || type == SqlType.BINARY) {
          List<String> values = keys.stream().map(it -> it.get(part)).distinct().toList();
          Where in =
              Where.in(
                  Where.path(key.columns().get(i)),
                  values.stream().map(it -> inBody(type, it)).toList());
          where = where == null ? in : where.and(in);
          sql.add(
              values.stream()
                  .map(column::literal)
                  .collect(joining(",", quote(key.columns().get(i)) + " IN (", ")")));
        }
      }
      if (where == null) {
        return null;
      }
      client.datastore(child.name()).find(where).stream()
          .limit(MOST_KEYS + 1L)
          .forEach(cell -> found.add(cell.row()));
      if (key.onUpdate()
          && key.columns().stream().anyMatch(it -> indexOf(child.keyNames(), it) >= 0)) {
        // The cascade gives rows new keys, which no cell has yet.
        child
            .source()
            .keysOnly()
            .select(
                "WHERE " + String.join(" AND ", sql) + " LIMIT " + (MOST_KEYS + 1),
                row -> found.add(Objects.toString(row.key(), "")));
      }
      if (found.size() > MOST_KEYS) {
        return null;
      }
    }
    return found;
  }

  private static Object inBody(SqlType type, String keyPart) {
    return switch (type) {
      case EXACT_NUMBER -> new BigDecimal(keyPart);
      case BINARY -> Base64.getEncoder().encodeToString(HexFormat.of().parseHex(keyPart));
      default -> keyPart;
    };
  }

  private boolean referencesKey(ForeignKey key) {
    List<String> names = schema.table(key.parent()).keyNames();
    return key.referenced().stream().allMatch(column -> indexOf(names, column) >= 0);
  }

  private boolean inTheMiddle(String table) {
    return !schema.cascadesFrom(table).isEmpty()
        && schema.cascades().stream().anyMatch(key -> key.child().equals(table));
  }

  private static int indexOf(List<String> columns, String name) {
    return IntStream.range(0, columns.size())
        .filter(i -> columns.get(i).equalsIgnoreCase(name))
        .findFirst()
        .orElse(-1);
  }
}

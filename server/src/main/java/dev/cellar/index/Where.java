package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.error.ProblemException;
import dev.cellar.json.FieldValues;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/**
 * A query's conditions: which keys to scan for them, and whether a cell meets them.
 *
 * @param criteria one for each of the index's first fields, and at least one
 */
record Where(EntryLayout layout, List<Criterion> criteria) {
  private static final int BRIEF_CHARACTERS = 100;

  /** Refuses conditions that the index cannot answer, and says which fields it needs. */
  static Where parse(IndexDefinition definition, Bytes json) {
    Map<String, Criterion> given = JsonText.read(json, parser -> read(definition, parser));
    List<Criterion> criteria = new ArrayList<>();
    for (String field : definition.fields().subList(0, Math.max(1, given.size()))) {
      Criterion criterion = given.get(field);
      if (criterion == null) {
        throw unanswerable(definition, "the query lacks '" + field + "'");
      }
      criteria.add(criterion);
    }
    if (!definition.ranged() && !criteria.getFirst().equality()) {
      throw unanswerable(
          definition, "only an index with range partitioning takes a range on its first field");
    }
    return new Where(new EntryLayout(definition), criteria);
  }

  /** Cuts a name that is quoted back in an error. */
  static String brief(String name) {
    return name.length() <= BRIEF_CHARACTERS ? name : name.substring(0, BRIEF_CHARACTERS) + "...";
  }

  /** Ascending and disjoint. They hold the {@link #place} of every cell that matches. */
  List<KeyRange> ranges() {
    Criterion first = criteria.getFirst();
    if (!first.equality()) {
      return List.of(
          KeyRange.of(
              new TokenRange(layout.floor(0, first.from()), layout.ceiling(0, first.to()))));
    }
    Bytes token = layout.part(0, first.from());
    KeyRange wide = KeyRange.row(token, EntryLayout.WIDE);
    if (criteria.size() == 1) {
      return List.of(new KeyRange(CellKey.first(token), wide.to()));
    }
    Bytes prefix = EntryLayout.ROW_START;
    for (int field = 1; field < criteria.size(); field++) {
      Criterion criterion = criteria.get(field);
      if (!criterion.equality()) {
        return List.of(
            rows(
                token,
                SortKeys.join(prefix, layout.floor(field, criterion.from())),
                SortKeys.join(prefix, layout.ceiling(field, criterion.to()))),
            wide);
      }
      prefix = SortKeys.join(prefix, layout.part(field, criterion.from()));
    }
    return List.of(rows(token, prefix, SortKeys.above(prefix)), wide);
  }

  /**
   * If a live cell matches, the first of its matching entries that a scan meets. Only that one
   * counts as a hit, so pages need no memory of each other to give the cell once.
   */
  Optional<CellKey> place(CellVersion cell, boolean descending) {
    List<String> fields = layout.definition().fields();
    long[] counts = new long[fields.size()];
    List<Bytes> parts = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      int field = i;
      NavigableSet<Bytes> best =
          new TreeSet<>(
              descending ? Comparator.<Bytes>reverseOrder() : Comparator.<Bytes>naturalOrder());
      FieldValues.forEach(
          requireNonNull(cell.body()),
          fields.get(field),
          value -> {
            counts[field]++;
            if (field >= criteria.size() || criteria.get(field).admits(value)) {
              best.add(layout.part(field, value));
              if (best.size() > 1) {
                best.pollLast();
              }
            }
          });
      if (best.isEmpty() && field < criteria.size()) {
        return Optional.empty();
      }
      parts.add(best.isEmpty() ? SortKeys.MISSING : best.first());
    }
    Bytes row =
        EntryLayout.wide(counts)
            ? EntryLayout.WIDE
            : parts.stream().skip(1).reduce(EntryLayout.ROW_START, SortKeys::join);
    return Optional.of(new CellKey(parts.getFirst(), row, cell.key().row()));
  }

  private static KeyRange rows(Bytes token, Bytes from, Bytes to) {
    return new KeyRange(new CellKey(token, from, Bytes.EMPTY), new CellKey(token, to, Bytes.EMPTY));
  }

  private static Map<String, Criterion> read(IndexDefinition definition, JsonParser parser)
      throws IOException {
    if (!parser.hasToken(JsonToken.START_OBJECT)) {
      throw unanswerable(definition, "where must be an object");
    }
    Map<String, Criterion> given = new HashMap<>();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String field = parser.currentName();
      if (!definition.fields().contains(field)) {
        throw unanswerable(definition, "the index has no field '" + brief(field) + "'");
      }
      parser.nextToken();
      if (given.put(field, Criterion.read(field, parser)) != null) {
        throw ProblemException.badRequest("where names '" + field + "' twice");
      }
    }
    return given;
  }

  private static ProblemException unanswerable(IndexDefinition definition, String fault) {
    List<String> later = definition.fields().subList(1, definition.fields().size());
    return ProblemException.badRequest(
        "%s; this index needs %s for '%s'%s"
            .formatted(
                fault,
                definition.ranged() ? "a value or a range" : "one value",
                definition.fields().getFirst(),
                later.isEmpty()
                    ? ""
                    : ", then takes values or ranges for '%s', without skipping a field"
                        .formatted(String.join("', then '", later))));
  }
}

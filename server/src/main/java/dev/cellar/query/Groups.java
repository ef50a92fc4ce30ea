package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.json.DecimalSum;
import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.JsonWriter;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Aggregation} under way. A cell belongs to every group whose key it would match as a
 * condition, so an array puts it in a group for each distinct element.
 */
final class Groups implements Reducer {
  static final int MAX_GROUPS = 10_000;

  /** The memory of all groups. Their cursor is smaller than this. */
  static final long MAX_BYTES = 16 << 20;

  private static final int GROUP_BYTES = 160;

  /** A value that cells are grouped by, which is null where they lack the field. */
  private record Label(Bytes sortKey, @Nullable JsonSlice value) {
    static final Label MISSING = new Label(SortKeys.MISSING, null);

    static Label of(JsonSlice value) {
      return new Label(SortKeys.of(value), value);
    }
  }

  private static final class Entry {
    final Bytes[] key;
    final Total[] totals;
    long bytes;

    Entry(int paths, Total[] totals) {
      key = new Bytes[paths];
      Arrays.fill(key, Bytes.EMPTY);
      this.totals = totals;
    }
  }

  private final Aggregation aggregation;
  private final List<Aggregation.Measure> measures;
  private final int keyPaths;

  /** Finds the paths of {@code groupBy}, and after those the measures'. */
  private final FieldExtractor extractor;

  /** For each measure, the index of its path, or -1. */
  private final int[] pathOf;

  private final boolean readsBodies;
  private final Map<Bytes, Entry> entries = new HashMap<>();
  private long bytes;

  /** The key of the group that is being added to. */
  private final Label[] labels;

  /** The current cell's value at each path, unless it has arrays. */
  private final @Nullable JsonSlice[] found;

  private boolean arrays;

  Groups(Aggregation aggregation) {
    this.aggregation = aggregation;
    measures = aggregation.values();
    keyPaths = aggregation.groupBy().size();
    List<FieldPath> paths = new ArrayList<>(aggregation.groupBy());
    pathOf = new int[measures.size()];
    for (int i = 0; i < pathOf.length; i++) {
      FieldPath path = measures.get(i).path();
      if (path != null && !paths.contains(path)) {
        paths.add(path);
      }
      pathOf[i] = path == null ? -1 : paths.indexOf(path);
    }
    extractor = new FieldExtractor(paths);
    readsBodies = !paths.isEmpty();
    labels = new Label[keyPaths];
    found = new JsonSlice[paths.size()];
    if (keyPaths == 0) {
      entry();
    }
  }

  @Override
  public boolean readsBodies() {
    return readsBodies;
  }

  @Override
  public boolean add(CellVersion cell) {
    arrays = false;
    if (readsBodies) {
      Arrays.fill(found, null);
      extractor.extract(body(cell), this::note);
    }
    if (arrays) {
      addWithArrays(cell);
      return true;
    }
    for (int i = 0; i < keyPaths; i++) {
      JsonSlice value = found[i];
      labels[i] = value == null ? Label.MISSING : Label.of(value);
    }
    Entry entry = entry();
    for (int i = 0; i < pathOf.length; i++) {
      JsonSlice value = pathOf[i] < 0 ? null : found[pathOf[i]];
      if (pathOf[i] < 0) {
        entry.totals[i].countCell();
      } else if (value != null) {
        add(cell, entry.totals, i, value);
      }
    }
    weigh(entry);
    return true;
  }

  @Override
  public Reduction share(int lane, int lanes) {
    return aggregation;
  }

  @Override
  public Partial partial() {
    List<Aggregation.Group> groups =
        entries.values().stream()
            .map(it -> new Aggregation.Group(List.of(it.key), saved(it.totals)))
            .toList();
    return new Partial(List.of(), null, groups);
  }

  @Override
  public void merge(Partial partial) {
    for (Aggregation.Group group : partial.groups()) {
      if (group.key().size() != keyPaths || group.totals().size() != measures.size()) {
        throw QueryCursor.damaged();
      }
      for (int i = 0; i < keyPaths; i++) {
        Bytes text = group.key().get(i);
        labels[i] =
            text.length() == 0 ? Label.MISSING : Label.of(JsonSlice.of(JsonText.checkBody(text)));
      }
      merge(group.totals());
    }
  }

  /** Writes the groups as an array, in the order of their keys. */
  void write(JsonWriter out) throws IOException {
    JsonGenerator json = out.json();
    json.writeStartArray();
    for (Entry entry : new TreeMap<>(entries).values()) {
      json.writeStartObject();
      json.writeObjectFieldStart("key");
      for (int i = 0; i < keyPaths; i++) {
        if (entry.key[i].length() > 0) {
          json.writeFieldName(aggregation.groupBy().get(i).toString());
          out.raw(entry.key[i]);
        }
      }
      json.writeEndObject();
      json.writeObjectFieldStart("values");
      for (int i = 0; i < measures.size(); i++) {
        json.writeFieldName(measures.get(i).name());
        out.raw(entry.totals[i].result());
      }
      json.writeEndObject();
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private void note(int path, JsonSlice value, boolean inArray) {
    arrays |= inArray || found[path] != null || value.kind() == SortKeys.Kind.ARRAY;
    found[path] = value;
  }

  /** It totals the cell once and then adds that to each group, so long arrays do not multiply. */
  private void addWithArrays(CellVersion cell) {
    List<Map<Bytes, Label>> distinct = new ArrayList<>();
    for (int i = 0; i < keyPaths; i++) {
      distinct.add(new HashMap<>());
    }
    Total[] totals = newTotals();
    extractor.extract(
        body(cell),
        (path, whole, _) ->
            whole.flatten(value -> {
              if (path < keyPaths) {
                addLabel(distinct.get(path), Label.of(value));
              }
              for (int i = 0; i < pathOf.length; i++) {
                if (pathOf[i] == path) {
                  add(cell, totals, i, value);
                }
              }
            }));
    IntStream.range(0, pathOf.length)
        .filter(i -> pathOf[i] < 0)
        .forEach(i -> totals[i].countCell());
    mergeIntoEach(distinct, 0, saved(totals));
  }

  private static void addLabel(Map<Bytes, Label> distinct, Label label) {
    distinct.merge(
        label.sortKey,
        label,
        (known, _) ->
            Total.preferred(requireNonNull(label.value), requireNonNull(known.value).bytes())
                ? label
                : known);
    if (distinct.size() > MAX_GROUPS) {
      throw tooMany();
    }
  }

  private void mergeIntoEach(List<Map<Bytes, Label>> distinct, int path, List<Total.Saved> totals) {
    if (path == keyPaths) {
      merge(totals);
      return;
    }
    Map<Bytes, Label> choices = distinct.get(path);
    for (Label label : choices.isEmpty() ? List.of(Label.MISSING) : choices.values()) {
      labels[path] = label;
      mergeIntoEach(distinct, path + 1, totals);
    }
  }

  private void merge(List<Total.Saved> totals) {
    Entry entry = entry();
    for (int i = 0; i < entry.totals.length; i++) {
      entry.totals[i].merge(totals.get(i));
    }
    weigh(entry);
  }

  private void add(CellVersion cell, Total[] totals, int measure, JsonSlice value) {
    if (!totals[measure].add(value)) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE,
          "'%s' in row '%s' has over %d digits on one side of its point, which is too many to add"
              .formatted(
                  measures.get(measure).path(), cell.key().row().text(), DecimalSum.MAX_DIGITS));
    }
  }

  /** The group of the current labels. */
  private Entry entry() {
    Bytes sortKey = keyPaths == 0 ? Bytes.EMPTY : labels[0].sortKey;
    for (int i = 1; i < keyPaths; i++) {
      sortKey = SortKeys.join(sortKey, labels[i].sortKey);
    }
    Entry entry = entries.get(sortKey);
    if (entry == null) {
      entry = new Entry(keyPaths, newTotals());
      entries.put(sortKey, entry);
      bytes += GROUP_BYTES + sortKey.length() + (long) Total.BYTES * pathOf.length;
    }
    for (int i = 0; i < keyPaths; i++) {
      JsonSlice value = labels[i].value;
      if (value != null && (entry.key[i].length() == 0 || Total.preferred(value, entry.key[i]))) {
        bytes += 2L * (value.length() - entry.key[i].length());
        entry.key[i] = value.bytes();
      }
    }
    return entry;
  }

  private void weigh(Entry entry) {
    long extra = 0;
    for (Total total : entry.totals) {
      extra += total.extraBytes();
    }
    bytes += extra - entry.bytes;
    entry.bytes = extra;
    if (entries.size() > MAX_GROUPS || bytes > MAX_BYTES) {
      throw tooMany();
    }
  }

  private Total[] newTotals() {
    return measures.stream().map(it -> new Total(it.kind())).toArray(Total[]::new);
  }

  private static List<Total.Saved> saved(Total[] totals) {
    return Stream.of(totals).map(Total::save).toList();
  }

  private static JsonSlice body(CellVersion cell) {
    return JsonSlice.of(requireNonNull(cell.body()));
  }

  private static ProblemException tooMany() {
    return new ProblemException(
        ErrorCode.TOO_LARGE,
        "an aggregate may have %d groups, which may take %d MiB; narrow where, or group by fewer or shorter values"
            .formatted(MAX_GROUPS, MAX_BYTES >> 20));
  }
}

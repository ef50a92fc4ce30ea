package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Finds the values of some fields in one pass over a body, for all the indexes that want them. */
final class FieldSampler {
  private final Map<String, Integer> slots = new HashMap<>();
  private final FieldExtractor extractor;

  /** The first values of one field as {@link SortKeys}, and how many it has in all. */
  static final class Values {
    final List<Bytes> first = new ArrayList<>(1);
    long count;

    boolean whole() {
      return count == first.size();
    }

    private void add(JsonSlice value) {
      if (count++ < EntryLayout.MAX_COMBINATIONS) {
        first.add(SortKeys.of(value));
      }
    }
  }

  /** A live cell with the values of its fields. */
  final class Sampled {
    final CellVersion cell;
    private final Values[] values = new Values[slots.size()];

    private Sampled(CellVersion cell) {
      this.cell = cell;
      Arrays.setAll(values, _ -> new Values());
      extractor.extract(
          JsonSlice.of(requireNonNull(cell.body())),
          (slot, value, _) -> value.flatten(values[slot]::add));
    }

    Values of(String field) {
      return values[requireNonNull(slots.get(field))];
    }

    /** Gives every value, and reads the body again if there were too many to keep. */
    void forEach(String field, Consumer<Bytes> action) {
      if (of(field).whole()) {
        of(field).first.forEach(action);
      } else {
        forEachValue(requireNonNull(cell.body()), field, it -> action.accept(SortKeys.of(it)));
      }
    }
  }

  FieldSampler(Collection<String> fields) {
    List<String> distinct = fields.stream().distinct().toList();
    distinct.forEach(field -> slots.put(field, slots.size()));
    extractor = new FieldExtractor(distinct.stream().map(FieldPath::verbatim).toList());
  }

  static void forEachValue(Bytes body, String field, Consumer<JsonSlice> action) {
    new FieldExtractor(List.of(FieldPath.verbatim(field)))
        .extract(JsonSlice.of(body), (_, value, _) -> value.flatten(action));
  }

  Sampled sample(CellVersion live) {
    return new Sampled(live);
  }
}

package dev.cellar.item;

import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The parts of an item that a read returns. Threads may share it. */
public final class ItemProjection {
  private final List<DocumentPath> paths;
  private final PathTree tree;

  /** Refuses paths that overlap. */
  public ItemProjection(List<DocumentPath> paths) {
    this.paths = paths;
    tree = PathTree.of(paths);
  }

  public static ItemProjection ofAttributes(Collection<String> names) {
    return new ItemProjection(names.stream().distinct().map(DocumentPath::of).toList());
  }

  public List<DocumentPath> paths() {
    return paths;
  }

  /** A stored item with only those parts. What is left of a list keeps its order. */
  public Bytes apply(JsonSlice item) {
    return Containers.item(members(tree, item));
  }

  private static Map<Bytes, JsonSlice> members(PathTree node, JsonSlice map) {
    Map<Bytes, JsonSlice> kept = new LinkedHashMap<>();
    JsonCursor cursor = new JsonCursor(map);
    cursor.enter();
    while (kept.size() < node.names().size() && cursor.next()) {
      cursor.passName();
      Bytes name = cursor.name().bytes();
      JsonSlice part = part(node.names().get(name), cursor.value());
      if (part != null) {
        kept.put(name, part);
      }
    }
    return kept;
  }

  private static @Nullable JsonSlice part(@Nullable PathTree node, JsonSlice value) {
    if (node == null || node.leaf()) {
      return node == null ? null : value;
    }
    if (!node.fits(value)) {
      return null;
    }
    if (node.indexes().isEmpty()) {
      Map<Bytes, JsonSlice> kept = members(node, StoredForm.unwrapped(value));
      return kept.isEmpty() ? null : Containers.map(kept);
    }
    List<JsonSlice> elements = Containers.elements(value);
    List<JsonSlice> kept = new ArrayList<>();
    node.indexes()
        .forEach((index, branch) -> {
          JsonSlice part = index < elements.size() ? part(branch, elements.get(index)) : null;
          if (part != null) {
            kept.add(part);
          }
        });
    return kept.isEmpty() ? null : Containers.list(kept);
  }
}

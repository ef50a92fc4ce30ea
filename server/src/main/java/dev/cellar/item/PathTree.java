package dev.cellar.item;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.item.DocumentPath.PathStep;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Paths with their common starts merged. None leads into another, or takes a map for a list. */
final class PathTree {
  private final Map<Bytes, PathTree> names = new LinkedHashMap<>();
  private final Map<Integer, PathTree> indexes = new TreeMap<>();

  /** The first of the paths that lead here. */
  private final int path;

  private PathTree(int path) {
    this.path = path;
  }

  /** Refuses paths that do not go together. */
  static PathTree of(List<DocumentPath> paths) {
    PathTree root = new PathTree(0);
    for (int i = 0; i < paths.size(); i++) {
      int path = i;
      PathTree node = root;
      for (PathStep step : paths.get(i).steps()) {
        Bytes name = step.name();
        if (node.path != i && node.leaf()) {
          throw clash("overlap", paths.get(node.path), paths.get(i));
        }
        if (name == null ? !node.names.isEmpty() : !node.indexes.isEmpty()) {
          throw clash("conflict", paths.get(node.path), paths.get(i));
        }
        node =
            name == null
                ? node.indexes.computeIfAbsent(step.index(), _ -> new PathTree(path))
                : node.names.computeIfAbsent(name, _ -> new PathTree(path));
      }
      if (node.path != i) {
        throw clash("overlap", paths.get(node.path), paths.get(i));
      }
    }
    return root;
  }

  /** Whether a path ends here. */
  boolean leaf() {
    return names.isEmpty() && indexes.isEmpty();
  }

  /** The place among the paths of the one that ends here. */
  int path() {
    return path;
  }

  /** The branches into a map, by their names as stored. */
  Map<Bytes, PathTree> names() {
    return names;
  }

  /** The branches into a list, in ascending order. */
  Map<Integer, PathTree> indexes() {
    return indexes;
  }

  /** Whether a stored value is the kind of container that the branches lead into. */
  boolean fits(JsonSlice value) {
    return StoredForm.typeOf(value) == (names.isEmpty() ? AttributeType.L : AttributeType.M);
  }

  private static DynamoException clash(String verb, DocumentPath one, DocumentPath two) {
    return validation(
        "Two document paths %s with each other; must remove or rewrite one of these paths; path one: %s, path two: %s"
            .formatted(verb, one, two));
  }
}

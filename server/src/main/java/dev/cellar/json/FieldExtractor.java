package dev.cellar.json;

import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds what a stored body holds at several paths, in one pass and without copying. An array on the
 * way stands for its elements. Of members with the same name, the last counts.
 *
 * <p>Make one for a query and use it for every cell. Threads may share it.
 */
public final class FieldExtractor {
  private static final int[] NONE = new int[0];

  /** Takes each value that is found. A path can have none or several. */
  public interface Sink {
    /**
     * Takes the whole value at a path's end, even an array: see {@link JsonSlice#flatten}.
     *
     * @param path an index into the extractor's paths
     * @param inArray whether the way to the value led through an array
     */
    void accept(int path, JsonSlice value, boolean inArray);
  }

  /** A node in the trie of the paths' names. */
  private static final class Node {
    final Map<String, Node> children = new HashMap<>();

    /** One to each descendant, since a member's name can span several names of a path. */
    Edge[] edges = new Edge[0];

    /** A bit for the length of each edge's name, modulo 64. It rules out most members. */
    long lengths;

    int[] endingPaths = NONE;
  }

  private record Edge(Bytes name, Node target) {}

  private final Node root = new Node();
  private final int pathCount;

  public FieldExtractor(List<FieldPath> paths) {
    pathCount = paths.size();
    for (int index = 0; index < pathCount; index++) {
      Node end = insert(paths.get(index).names());
      end.endingPaths = Arrays.copyOf(end.endingPaths, end.endingPaths.length + 1);
      end.endingPaths[end.endingPaths.length - 1] = index;
    }
  }

  public void extract(JsonSlice body, Sink sink) {
    extract(body, WorkLimit.none(), sink);
  }

  public void extract(JsonSlice body, WorkLimit work, Sink sink) {
    descend(root, body, false, work, sink);
  }

  /** For each path, its values with arrays flattened. A sink needs less memory for large arrays. */
  public List<List<JsonSlice>> values(JsonSlice body) {
    List<List<JsonSlice>> values = new ArrayList<>(pathCount);
    for (int path = 0; path < pathCount; path++) {
      values.add(new ArrayList<>(1));
    }
    extract(body, (path, value, _) -> value.flatten(values.get(path)::add));
    return values;
  }

  private Node insert(List<String> names) {
    List<Node> way = new ArrayList<>(List.of(root));
    for (String name : names) {
      Node child = way.getLast().children.get(name);
      if (child == null) {
        child = new Node();
        way.getLast().children.put(name, child);
        for (int i = 0; i < way.size(); i++) {
          Node above = way.get(i);
          Bytes joined = Bytes.utf8(String.join(".", names.subList(i, way.size())));
          above.edges = Arrays.copyOf(above.edges, above.edges.length + 1);
          above.edges[above.edges.length - 1] = new Edge(joined, child);
          above.lengths |= 1L << joined.length();
        }
      }
      way.add(child);
    }
    return way.getLast();
  }

  private static void descend(
      Node node, JsonSlice value, boolean inArray, WorkLimit work, Sink sink) {
    if (node.edges.length > 0) {
      work.spend(value.length());
      visit(node, new JsonCursor(value), inArray, work, sink);
    }
  }

  /** Consumes the value at the cursor. */
  private static void visit(
      Node node, JsonCursor cursor, boolean inArray, WorkLimit work, Sink sink) {
    if (cursor.atObject()) {
      visitObject(node, cursor, inArray, work, sink);
    } else if (cursor.atArray()) {
      cursor.enter();
      while (cursor.next()) {
        visit(node, cursor, true, work, sink);
      }
    } else {
      cursor.skip();
    }
  }

  /** A later member can replace an earlier one, so none is entered before the object's end. */
  private static void visitObject(
      Node node, JsonCursor cursor, boolean inArray, WorkLimit work, Sink sink) {
    Edge[] edges = node.edges;
    work.spend(edges.length);
    JsonSlice[] found = new JsonSlice[edges.length];
    cursor.enter();
    while (cursor.next()) {
      cursor.passName();
      JsonSlice name = cursor.name();
      byte[] text = name.text();
      int from = name.from() + 1;
      int length = name.length() - 2;
      if (cursor.nameEscaped()) {
        work.spend(16L * length);
        text = SortKeys.utf8(name.string());
        from = 0;
        length = text.length;
      }
      if ((node.lengths & (1L << length)) == 0) {
        cursor.skip();
        continue;
      }
      work.spend(edges.length * (1L + length / 8));
      JsonSlice value = cursor.value();
      for (int i = 0; i < edges.length; i++) {
        byte[] wanted = edges[i].name.array();
        if (Arrays.equals(wanted, 0, wanted.length, text, from, from + length)) {
          found[i] = value;
        }
      }
    }
    for (int i = 0; i < edges.length; i++) {
      if (found[i] != null) {
        for (int path : edges[i].target.endingPaths) {
          sink.accept(path, found[i], inArray);
        }
        descend(edges[i].target, found[i], inArray, work, sink);
      }
    }
  }
}

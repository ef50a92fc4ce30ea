package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code select} leaves of a body: the values at some paths, byte for byte, within the objects
 * and arrays that lead to them.
 *
 * @param paths null for the whole body
 */
record Projection(@Nullable List<FieldPath> paths) {
  static final Projection WHOLE = new Projection(null);

  private static final Bytes NOTHING = Bytes.utf8("{}");

  CellVersion apply(CellVersion cell) {
    if (paths == null) {
      return cell;
    }
    List<List<String>> names = paths.stream().map(FieldPath::names).toList();
    Bytes body = project(JsonSlice.of(requireNonNull(cell.body())), names);
    return cell.rewritten(cell.version(), body == null ? NOTHING : body);
  }

  /** Null if no path leads to anything. An empty path is the value itself. */
  private static @Nullable Bytes project(JsonSlice value, List<List<String>> paths) {
    if (paths.contains(List.<String>of())) {
      return value.bytes();
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    if (value.kind() == SortKeys.Kind.ARRAY) {
      value.forEachElement(element -> append(out, '[', Bytes.EMPTY, project(element, paths)));
      return closed(out, ']');
    }
    if (value.kind() == SortKeys.Kind.OBJECT) {
      Map<String, JsonSlice> members = new LinkedHashMap<>(); // Of one name, the last counts.
      value.forEachMember((name, member) -> {
        if (!beyond(name, paths).isEmpty()) {
          members.put(name, member);
        }
      });
      members.forEach(
          (name, member) -> append(out, '{', label(name), project(member, beyond(name, paths))));
    }
    return closed(out, '}');
  }

  /** What is left of the paths that lead into a member, whose name may span several of theirs. */
  private static List<List<String>> beyond(String member, List<List<String>> paths) {
    List<List<String>> rests = new ArrayList<>(0);
    for (List<String> names : paths) {
      for (int i = 0, at = 0; i < names.size() && member.startsWith(names.get(i), at); i++) {
        at += names.get(i).length();
        if (at == member.length()) {
          rests.add(names.subList(i + 1, names.size()));
        }
        if (!member.startsWith(".", at++)) {
          break;
        }
      }
    }
    return rests;
  }

  private static Bytes label(String name) {
    return Bytes.utf8(
        '"' + new String(JsonStringEncoder.getInstance().quoteAsString(name)) + "\":");
  }

  private static void append(
      ByteArrayOutputStream out, char opening, Bytes label, @Nullable Bytes value) {
    if (value != null) {
      out.write(out.size() == 0 ? opening : ',');
      out.writeBytes(label.array());
      out.writeBytes(value.array());
    }
  }

  private static @Nullable Bytes closed(ByteArrayOutputStream out, char closing) {
    if (out.size() == 0) {
      return null;
    }
    out.write(closing);
    return Bytes.wrap(out.toByteArray());
  }
}

package dev.cellar.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.nio.BufferOverflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a body down to what lies at or below some paths. Each of those paths, and any longer one,
 * finds in the excerpt just what it finds in the body.
 *
 * @param paths each with its names joined by dots
 */
record Excerpt(List<String> paths) {
  static Excerpt of(List<FieldPath> paths) {
    return new Excerpt(paths.stream().map(Excerpt::joined).toList());
  }

  boolean covers(FieldPath path) {
    String wanted = joined(path);
    return paths.stream().anyMatch(kept -> kept.equals(wanted) || leadsTo(kept, wanted));
  }

  /** Null if it would be longer than that. */
  byte @Nullable [] cut(Bytes body, int maxBytes) {
    ByteBuffer out = ByteBuffer.allocate(maxBytes);
    try {
      copy(JsonSlice.of(body), paths, out);
    } catch (BufferOverflowException _) {
      return null;
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  /** Only objects are cut. A null {@code rest} takes the whole value. */
  private static void copy(JsonSlice value, @Nullable List<String> rest, ByteBuffer out) {
    if (rest == null || value.kind() != SortKeys.Kind.OBJECT) {
      out.put(value.text(), value.from(), value.length());
      return;
    }
    int start = out.put((byte) '{').position();
    value.forEachMember((name, member) -> {
      boolean whole = false;
      List<String> below = new ArrayList<>(0);
      for (String path : rest) {
        whole |= path.equals(name) || leadsTo(path, name);
        if (leadsTo(name, path)) {
          below.add(path.substring(name.length() + 1));
        }
      }
      if (whole || !below.isEmpty()) {
        out.put(((out.position() > start ? "," : "") + quoted(name) + ":").getBytes(UTF_8));
        copy(member, whole ? null : below, out);
      }
    });
    out.put((byte) '}');
  }

  private static String quoted(String name) {
    StringBuilder text = new StringBuilder("\"");
    name.codePoints()
        .forEach(point -> {
          if (point == '"' || point == '\\') {
            text.append('\\').appendCodePoint(point);
          } else if (point < ' ' || Character.getType(point) == Character.SURROGATE) {
            text.append("\\u%04x".formatted(point));
          } else {
            text.appendCodePoint(point);
          }
        });
    return text.append('"').toString();
  }

  private static boolean leadsTo(String shorter, String longer) {
    return longer.startsWith(".", shorter.length()) && longer.startsWith(shorter);
  }

  static String joined(FieldPath path) {
    return String.join(".", path.names());
  }
}

package dev.cellar.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** RFC 7396 merge patches, in one pass. Every value that is not an object keeps its exact bytes. */
public final class MergePatch {
  private sealed interface Edit {}

  private record Remove() implements Edit {}

  private record Replace(Bytes value) implements Edit {}

  private record Merge(Map<String, Edit> members) implements Edit {}

  private MergePatch() {}

  /** Refuses the steps of a JSON Patch, which as a merge patch would replace the whole body. */
  public static void check(Bytes patch) {
    JsonSlice json = JsonSlice.of(patch);
    if (json.kind() != SortKeys.Kind.ARRAY) {
      return;
    }
    JsonCursor elements = new JsonCursor(json);
    elements.enter();
    if (elements.next() && elements.atObject()) {
      Set<String> missing = new HashSet<>(Set.of("op", "path"));
      elements.value().forEachMember((name, _) -> missing.remove(name));
      if (missing.isEmpty()) {
        throw ProblemException.badRequest(
            "these are the steps of an update, which as a merge patch would replace the whole cell;"
                + " send an update (Content-Type: application/json-patch+json), or a put to store this array");
      }
    }
  }

  /** A null target stands for a cell that does not exist. */
  public static Bytes apply(@Nullable Bytes target, Bytes patch) {
    if (!(JsonText.read(patch, parser -> parse(parser, patch)) instanceof Merge merge)) {
      return patch;
    }
    if (target == null) {
      return JsonWriter.write(out -> create(merge, out));
    }
    return JsonText.read(
        target, parser -> JsonWriter.write(out -> merge(parser, target, merge, out)));
  }

  /** Why no kind of patch touches a member whose name occurs twice. */
  static String ambiguous(String name) {
    return "the stored body has the member '%s' twice, so a patch of it is ambiguous"
        .formatted(JsonText.brief(name));
  }

  private static Edit parse(JsonParser parser, Bytes patch) throws IOException {
    if (parser.currentToken() == JsonToken.VALUE_NULL) {
      return new Remove();
    }
    if (parser.currentToken() != JsonToken.START_OBJECT) {
      return new Replace(JsonText.slice(parser, patch));
    }
    Map<String, Edit> members = new LinkedHashMap<>();
    for (String name; (name = parser.nextFieldName()) != null; ) {
      parser.nextToken();
      members.put(name, parse(parser, patch));
    }
    return new Merge(members);
  }

  private static void merge(JsonParser parser, Bytes target, Edit edit, JsonWriter out)
      throws IOException {
    if (!(edit instanceof Merge(var members)) || parser.currentToken() != JsonToken.START_OBJECT) {
      parser.skipChildren();
      create(edit, out);
      return;
    }
    Set<String> met = new HashSet<>();
    out.json().writeStartObject();
    for (String name; (name = parser.nextFieldName()) != null; ) {
      parser.nextToken();
      Edit member = members.get(name);
      if (member == null) {
        out.json().writeFieldName(name);
        out.raw(JsonText.slice(parser, target));
      } else if (!met.add(name) && !(member instanceof Remove)) {
        throw ProblemException.refused(ambiguous(name));
      } else if (member instanceof Remove) {
        parser.skipChildren();
      } else {
        out.json().writeFieldName(name);
        merge(parser, target, member, out);
      }
    }
    addMembers(members, met, out);
    out.json().writeEndObject();
  }

  private static void create(Edit edit, JsonWriter out) throws IOException {
    switch (edit) {
      case Remove _ -> throw new IllegalArgumentException("a removal has no value");
      case Replace(var value) -> out.raw(value);
      case Merge(var members) -> {
        out.json().writeStartObject();
        addMembers(members, Set.of(), out);
        out.json().writeEndObject();
      }
    }
  }

  private static void addMembers(Map<String, Edit> members, Set<String> except, JsonWriter out)
      throws IOException {
    for (var member : members.entrySet()) {
      if (!(member.getValue() instanceof Remove) && !except.contains(member.getKey())) {
        out.json().writeFieldName(member.getKey());
        create(member.getValue(), out);
      }
    }
  }
}

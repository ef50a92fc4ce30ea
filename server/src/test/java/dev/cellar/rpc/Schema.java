package dev.cellar.rpc;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The shapes that {@link WireCodec} gives to some types, each under a label. Labels come from class
 * names, but only link the shapes to each other: no comparison depends on them.
 */
record Schema(Map<String, String> shapes) {
  private static final Pattern REFERENCE = Pattern.compile("@([\\w.]+)");

  /** The shapes of these types, and of all that they contain or are answered with. */
  static Schema of(Collection<Class<?>> roots) {
    Schema schema = new Schema(new TreeMap<>());
    roots.forEach(root -> schema.refer(WireCodec.MAPPER.constructType(root)));
    return schema;
  }

  static Schema parse(String text) {
    return new Schema(
        text.lines()
            .filter(line -> !line.isBlank() && !line.startsWith("#"))
            .map(line -> line.split(" = ", 2))
            .collect(Collectors.toMap(line -> line[0], line -> line[1])));
  }

  String text() {
    return shapes.keySet().stream().map(label -> line(label) + "\n").collect(joining());
  }

  /** The lines for the shapes that the other lacks. It names a changed shape, not its users. */
  List<String> missingFrom(Schema other) {
    List<String> changed = missingFrom(other, false);
    return changed.isEmpty() ? missingFrom(other, true) : changed;
  }

  private List<String> missingFrom(Schema other, boolean deep) {
    Set<String> theirs = Set.copyOf(other.withoutLabels(deep).values());
    return withoutLabels(deep).entrySet().stream()
        .filter(shape -> !theirs.contains(shape.getValue()))
        .map(shape -> line(shape.getKey()))
        .sorted()
        .toList();
  }

  private Map<String, String> withoutLabels(boolean deep) {
    Map<String, String> plain = new HashMap<>();
    shapes.forEach((label, shape) ->
        plain.put(label, deep ? expand(label, List.of()) : replaceLabels(shape, _ -> "@")));
    return plain;
  }

  private String expand(String label, List<String> enclosing) {
    if (enclosing.contains(label)) {
      return "^" + enclosing.indexOf(label);
    }
    List<String> path = Stream.concat(enclosing.stream(), Stream.of(label)).toList();
    return "(" + replaceLabels(shapes.get(label), inner -> expand(inner, path)) + ")";
  }

  private static String replaceLabels(String shape, UnaryOperator<String> replacement) {
    return REFERENCE
        .matcher(shape)
        .replaceAll(match -> Matcher.quoteReplacement(replacement.apply(match.group(1))));
  }

  private String line(String label) {
    return label + " = " + shapes.get(label);
  }

  /** How a field of this type is written in the schema. It adds the type's shape if need be. */
  private String refer(JavaType type) {
    Class<?> raw = type.getRawClass();
    if (type.isMapLikeType()) {
      return "map<" + refer(type.getKeyType()) + ", " + refer(type.getContentType()) + ">";
    } else if (raw == Bytes.class || raw == byte[].class || raw == ByteBuffer.class) {
      return "bytes";
    } else if (type.isContainerType()) {
      return "list<" + refer(type.getContentType()) + ">";
    } else if (JsonNode.class.isAssignableFrom(raw)) {
      return "json";
    } else if (raw.isPrimitive() || (raw.getName().startsWith("java.") && raw != Object.class)) {
      return raw.getSimpleName();
    }
    // A generic record has one shape for each of its type arguments.
    String label =
        type.toCanonical()
            .replaceAll("dev\\.cellar\\.|java\\.\\w+\\.|>", "")
            .replace('$', '.')
            .replaceAll("\\W(?<!\\.)", "_");
    if (shapes.putIfAbsent(label, "") == null) {
      shapes.put(label, shape(type));
    }
    return "@" + label;
  }

  private String shape(JavaType type) {
    Class<?> raw = type.getRawClass();
    if (raw.isEnum()) {
      return Stream.of(raw.getEnumConstants())
          .map(value -> WireCodec.MAPPER.valueToTree(value).asText())
          .sorted()
          .collect(joining(" | ", "enum ", ""));
    } else if (raw.isSealed()) {
      return Stream.of(raw.getPermittedSubclasses())
          .map(it -> WireCodec.nameOf(it) + ": " + refer(WireCodec.MAPPER.constructType(it)))
          .sorted()
          .collect(joining(" | ", "one of ", ""));
    } else if (!raw.isRecord()) {
      throw new IllegalArgumentException(raw + " is no record, enum or sealed interface");
    }
    List<String> fields = new ArrayList<>();
    for (var field : WireCodec.MAPPER.getSerializationConfig().introspect(type).findProperties()) {
      fields.add(field.getName() + ": " + refer(field.getPrimaryType()));
    }
    String record = "{" + String.join(", ", fields) + "}";
    return Message.class.isAssignableFrom(raw)
        ? "message %s %s -> %s"
            .formatted(
                WireCodec.nameOf(raw), record, refer(type.findTypeParameters(Message.class)[0]))
        : record;
  }
}

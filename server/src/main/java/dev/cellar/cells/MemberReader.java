package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.json.JsonReader;
import dev.cellar.util.Bytes;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads the members of one object at a cursor, and refuses those that are unknown, repeated or of
 * the wrong type. After each {@link #next} the caller reads one value. Null counts as not given.
 *
 * @param <E> the members that the object may have; {@code IF_MATCH} stands for {@code ifMatch}
 */
final class MemberReader<E extends Enum<E>> {
  private static final Pattern WORD_START = Pattern.compile("_(.)");

  /** The members of one kind of object. */
  record Names<E extends Enum<E>>(Class<E> type, Set<E> known, JsonReader.Words<E> words) {
    Names(Class<E> type) {
      this(type, EnumSet.allOf(type));
    }

    Names(Class<E> type, Set<E> known) {
      this(type, known, new JsonReader.Words<>(type.getEnumConstants(), MemberReader::spelling));
    }
  }

  private final JsonReader in;
  private final Names<E> names;
  private final Set<E> given;
  private @Nullable E current;

  /** {@code otherwise} is the complaint if the next value is no object. */
  MemberReader(JsonReader in, Names<E> names, String otherwise) {
    if (!in.enterObject()) {
      throw ProblemException.badRequest(otherwise);
    }
    this.in = in;
    this.names = names;
    given = EnumSet.noneOf(names.type);
  }

  static String spelling(Enum<?> member) {
    return WORD_START
        .matcher(member.name().toLowerCase(Locale.ROOT))
        .replaceAll(start -> start.group(1).toUpperCase(Locale.ROOT));
  }

  /** The next member, or null after the last. */
  @Nullable E next() {
    if (!in.nextMember()) {
      return null;
    }
    current = in.word(names.words);
    if (current == null || !names.known.contains(current)) {
      throw JsonFields.unknown(
          "member",
          in.string(),
          names.known.stream().map(MemberReader::spelling).collect(Collectors.toSet()));
    }
    if (!given.add(current)) {
      throw refusal("is given twice");
    }
    return current;
  }

  /** The members so far, even those that were null. */
  Set<E> given() {
    return given;
  }

  /** The exact bytes of any value, null included. */
  Bytes json() {
    in.nextValue();
    return in.json();
  }

  /** Reads a string, for the cursor to decode. False if the value is null. */
  boolean nextString() {
    return present(JsonReader.Type.STRING, "must be a string");
  }

  @Nullable String string() {
    return nextString() ? in.string() : null;
  }

  boolean flag() {
    return present(JsonReader.Type.BOOLEAN, "must be true or false") && in.isTrue();
  }

  /** A number as it was written. */
  @Nullable String number() {
    return present(JsonReader.Type.NUMBER, "must be a number") ? in.json().text() : null;
  }

  /** A string, or any other scalar as it was written. */
  @Nullable String text() {
    JsonReader.Type type = scalar();
    return type == JsonReader.Type.NULL
        ? null
        : type == JsonReader.Type.STRING ? in.string() : in.json().text();
  }

  private boolean present(JsonReader.Type expected, String otherwise) {
    JsonReader.Type type = scalar();
    if (type != expected && type != JsonReader.Type.NULL) {
      throw refusal(otherwise);
    }
    return type == expected;
  }

  private JsonReader.Type scalar() {
    JsonReader.Type type = in.nextValue();
    if (type == JsonReader.Type.CONTAINER) {
      throw refusal("cannot be a list or an object here");
    }
    return type;
  }

  private ProblemException refusal(String fault) {
    return ProblemException.badRequest(spelling(requireNonNull(current)) + " " + fault);
  }
}

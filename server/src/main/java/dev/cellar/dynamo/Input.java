package dev.cellar.dynamo;

import dev.cellar.api.JsonScanner;
import dev.cellar.expression.Expressions;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys.Kind;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One object of a request. A member that is null counts as absent, and its accessor gives null. One
 * of the wrong JSON type is refused at once. Broken constraints are collected for the whole
 * request, as DynamoDB reports them together: read everything, and {@link #check} before using any
 * of it.
 */
final class Input {
  private static final int MAX_VIOLATIONS = 10;
  private static final int MAX_MEMBERS = 10_000;
  private static final int MAX_SHOWN_CHARACTERS = 1100;

  private final Map<String, JsonSlice> members = new LinkedHashMap<>();
  private final List<String> violations;

  /** What messages put before a member's name, such as {@code keySchema.1.member.}. */
  private final String path;

  private Input(JsonSlice object, String path, Predicate<String> allowed, List<String> violations) {
    this.path = path;
    this.violations = violations;
    expect(object, Kind.OBJECT, path.isEmpty() ? "The request" : path)
        .forEachMember((name, value) -> {
          if (value.kind() == Kind.NULL) {
            return;
          }
          if (!allowed.test(name)) {
            throw DynamoException.validation(
                "Cellar does not support the parameter '" + path + JsonText.brief(name) + "'");
          }
          if (members.put(name, value) != null) {
            throw DynamoException.serialization(JsonText.brief(name) + " is given twice");
          }
          if (members.size() > MAX_MEMBERS) {
            throw DynamoException.validation(path + " has far too many members");
          }
        });
  }

  /** Checks a request's body, which may have these members and no others. */
  static Input parse(Bytes body, Set<String> allowed) {
    byte[] text = body.array();
    int end = JsonScanner.valueEnd(text, 0);
    if (end == JsonScanner.INVALID || JsonScanner.skipSpace(text, end) < text.length) {
      JsonText.checkBody(body); // It names the fault.
      throw DynamoException.serialization("The request is not JSON");
    }
    return new Input(JsonSlice.of(body), "", allowed::contains, new ArrayList<>(0));
  }

  boolean has(String name) {
    return members.containsKey(name);
  }

  /** The names of its members, in their order. */
  Set<String> names() {
    return members.keySet();
  }

  /** Refuses at once if the member is absent, as in {@code in.required("Key", in::json)}. */
  <T> T required(String name, Function<String, @Nullable T> accessor) {
    T value = accessor.apply(name);
    if (value == null) {
      if (!has(name)) {
        violation(name, null, "Member must not be null");
      }
      throw refusal();
    }
    return value;
  }

  /** A member of any type, unread. */
  @Nullable JsonSlice raw(String name) {
    return members.get(name);
  }

  /** How many elements a list has. */
  int count(String name) {
    int[] count = {0};
    JsonSlice list = member(name, Kind.ARRAY);
    if (list != null) {
      list.forEachElement(_ -> count[0]++);
    }
    return count[0];
  }

  /** Its expressions, of which the operation takes these. */
  Expressions expressions(String... accepted) {
    check();
    return Expressions.of(members::get, accepted);
  }

  /** A member that is an object, unread, such as an item. */
  @Nullable JsonSlice json(String name) {
    return member(name, Kind.OBJECT);
  }

  @Nullable String string(String name) {
    JsonSlice value = member(name, Kind.STRING);
    return value == null ? null : value.string();
  }

  @Nullable String string(String name, int shortest, int longest) {
    String text = string(name);
    if (text != null) {
      checkLength(name, text, text.length(), shortest, longest);
    }
    return text;
  }

  @Nullable Boolean bool(String name) {
    JsonSlice value = member(name, Kind.BOOLEAN);
    return value == null ? null : value.isTrue();
  }

  /** False if it is absent. */
  boolean flag(String name) {
    return Boolean.TRUE.equals(bool(name));
  }

  @Nullable Long integer(String name, long least, long most) {
    JsonSlice value = member(name, Kind.NUMBER);
    if (value == null) {
      return null;
    }
    long number;
    try {
      number = Long.parseLong(value.toString());
    } catch (NumberFormatException _) {
      throw DynamoException.serialization(name + " must be a whole number");
    }
    if (number < least) {
      violation(name, number, "Member must have value greater than or equal to " + least);
    } else if (number > most) {
      violation(name, number, "Member must have value less than or equal to " + most);
    }
    return number;
  }

  /** One of an enum's constants, which a refusal lists in the order of their declaration. */
  <E extends Enum<E>> @Nullable E choice(String name, Class<E> type) {
    String text = string(name);
    if (text == null) {
      return null;
    }
    try {
      return Enum.valueOf(type, text);
    } catch (IllegalArgumentException _) {
      violation(
          name,
          text,
          "Member must satisfy enum value set: " + Arrays.toString(type.getEnumConstants()));
      return null;
    }
  }

  <E extends Enum<E>> E choice(String name, E otherwise) {
    E chosen = choice(name, otherwise.getDeclaringClass());
    return chosen == null ? otherwise : chosen;
  }

  /** A member that is an object with these members and no others. */
  @Nullable Input object(String name, String... allowed) {
    return nested(name, List.of(allowed)::contains);
  }

  /** A member that is an object whose names are the user's. */
  @Nullable Input map(String name) {
    return nested(name, _ -> true);
  }

  /** The elements of a list, unread. One that is too long is refused at once. */
  @Nullable List<JsonSlice> list(String name, int shortest, int longest) {
    JsonSlice list = member(name, Kind.ARRAY);
    if (list == null) {
      return null;
    }
    List<JsonSlice> elements = new ArrayList<>();
    list.forEachElement(element -> {
      elements.add(element);
      if (elements.size() > longest) {
        String shown = "[" + JsonText.brief(elements.getFirst().toString()) + ", ...]";
        checkLength(name, shown, elements.size(), shortest, longest);
        throw refusal();
      }
    });
    checkLength(name, elements, elements.size(), shortest, longest);
    return elements;
  }

  @Nullable List<String> strings(String name, int shortest, int longest) {
    List<JsonSlice> list = list(name, shortest, longest);
    return list == null
        ? null
        : list.stream().map(it -> expect(it, Kind.STRING, name).string()).toList();
  }

  /** A list of objects with these members and no others. */
  @Nullable List<Input> objects(String name, int shortest, int longest, String... allowed) {
    List<JsonSlice> list = list(name, shortest, longest);
    if (list == null) {
      return null;
    }
    List<Input> objects = new ArrayList<>(list.size());
    for (JsonSlice element : list) {
      String at = place(name) + "." + (objects.size() + 1) + ".member.";
      objects.add(new Input(element, at, List.of(allowed)::contains, violations));
    }
    return objects;
  }

  /** The required {@code TableName}, which may be given as an ARN. A bad one is refused at once. */
  String tableName() {
    return tableName("TableName", required("TableName", this::string));
  }

  /** The same for a name or an ARN that stands elsewhere. */
  String tableName(String member, String text) {
    String name = Arns.tableName(text);
    checkName(member, name);
    check();
    return name;
  }

  /** The name of a table or an index. */
  @Nullable String name(String member) {
    String text = string(member);
    if (text != null) {
      checkName(member, text);
    }
    return text;
  }

  /** Notes a broken constraint. */
  void violation(String name, @Nullable Object value, String constraint) {
    String text = String.valueOf(value);
    String shown = text.length() > MAX_SHOWN_CHARACTERS ? JsonText.brief(text) : text;
    violation(
        "Value %s at '%s'".formatted(value == null ? shown : "'" + shown + "'", place(name)),
        constraint);
  }

  /**
   * The same where DynamoDB has other words for what broke it, such as {@code Value at 'Limit'}.
   */
  void violation(String subject, String constraint) {
    if (violations.size() < MAX_VIOLATIONS) {
      violations.add(subject + " failed to satisfy constraint: " + constraint);
    }
  }

  /** Refuses the request if it has broken any constraint so far. */
  void check() {
    if (!violations.isEmpty()) {
      throw refusal();
    }
  }

  private DynamoException refusal() {
    return DynamoException.validation(
        "%d validation error%s detected: %s"
            .formatted(
                violations.size(),
                violations.size() == 1 ? "" : "s",
                String.join("; ", violations)));
  }

  private void checkName(String member, String name) {
    for (int i = 0; i < name.length(); i++) {
      char next = name.charAt(i);
      if (next > 127 || !(Character.isLetterOrDigit(next) || "_.-".indexOf(next) >= 0)) {
        violation(member, name, "Member must satisfy regular expression pattern: [a-zA-Z0-9_.-]+");
        break;
      }
    }
    checkLength(member, name, name.length(), name.isEmpty() ? 1 : 3, 255);
  }

  private void checkLength(String name, Object value, int length, int shortest, int longest) {
    if (length < shortest) {
      violation(name, value, "Member must have length greater than or equal to " + shortest);
    } else if (length > longest) {
      violation(name, value, "Member must have length less than or equal to " + longest);
    }
  }

  private @Nullable Input nested(String name, Predicate<String> allowed) {
    JsonSlice value = members.get(name);
    return value == null ? null : new Input(value, place(name) + ".", allowed, violations);
  }

  private @Nullable JsonSlice member(String name, Kind kind) {
    JsonSlice value = members.get(name);
    return value == null ? null : expect(value, kind, name);
  }

  private String place(String name) {
    return name.isEmpty()
        ? path
        : path + Character.toLowerCase(name.charAt(0)) + JsonText.brief(name.substring(1));
  }

  private static JsonSlice expect(JsonSlice value, Kind kind, String name) {
    if (value.kind() != kind) {
      throw DynamoException.serialization(
          "%s has a value of type %s where %s was expected"
              .formatted(JsonText.brief(name), value.kind(), kind));
    }
    return value;
  }
}

package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;
import static java.util.stream.Collectors.joining;

import dev.cellar.expression.grammar.DynamoLexer;
import dev.cellar.expression.grammar.DynamoParser.LiteralContext;
import dev.cellar.item.DocumentPath.PathStep;
import dev.cellar.item.DynamoException;
import dev.cellar.item.Operand.Constant;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.antlr.v4.runtime.Token;
import org.jspecify.annotations.Nullable;

/** A request's {@code ExpressionAttributeNames} and {@code ExpressionAttributeValues}. */
final class Placeholders {
  static final String NAMES = "ExpressionAttributeNames";
  static final String VALUES = "ExpressionAttributeValues";

  private static final int MAX_KEY_BYTES = 255;

  /** More than the expressions of one request can use. */
  private static final int MAX_KEYS = 8192;

  private final Map<String, String> names = new LinkedHashMap<>();
  private final Map<String, Constant> values = new LinkedHashMap<>();
  private final Set<String> used = new HashSet<>();
  private long valueBytes;

  Placeholders(@Nullable JsonSlice givenNames, @Nullable JsonSlice givenValues) {
    read(
        NAMES,
        '#',
        givenNames,
        (key, json) -> {
          String name = Shapes.string(json);
          if (name.isEmpty()) {
            throw validation(
                NAMES + " contains invalid value: Empty attribute name for key " + key);
          }
          names.put(key, name);
        });
    read(
        VALUES,
        ':',
        givenValues,
        (key, json) -> {
          try {
            Constant value = new Constant(WireForm.valueToStored(json));
            values.put(key, value);
            valueBytes += value.bytes();
          } catch (DynamoException e) {
            throw e.reworded(VALUES + " contains invalid value: ", " for key " + key);
          }
          if (valueBytes > Binding.MAX_BOUND_BYTES) {
            throw validation(VALUES + " exceeds max size");
          }
        });
  }

  Binding bindingOf(Parse parse) {
    return new Bound(parse);
  }

  void checkAllUsed() {
    if (used.size() < names.size() + values.size()) {
      checkUsed(NAMES, names.keySet());
      checkUsed(VALUES, values.keySet());
    }
  }

  private void checkUsed(String parameter, Set<String> keys) {
    String unused = keys.stream().filter(key -> !used.contains(key)).collect(joining(", "));
    if (!unused.isEmpty()) {
      throw validation(
          "Value provided in %s unused in expressions: keys: {%s}"
              .formatted(parameter, JsonText.brief(unused)));
    }
  }

  private void read(
      String parameter, char mark, @Nullable JsonSlice json, BiConsumer<String, JsonSlice> action) {
    if (json == null) {
      return;
    }
    Map<String, JsonSlice> members = Shapes.members(parameter, json, MAX_KEYS);
    if (members.isEmpty()) {
      throw validation(parameter + " must not be empty");
    }
    members.forEach((key, value) -> {
      if (key.length() > MAX_KEY_BYTES) {
        throw validation(
            "%s contains invalid key: The expression attribute map contains a key that is too long; size of key: %d"
                .formatted(parameter, key.length()));
      }
      if (!isKey(key, mark)) {
        throw validation(parameter + " contains invalid key: Syntax error; key: \"" + key + "\"");
      }
      action.accept(key, value);
    });
  }

  private static boolean isKey(String key, char mark) {
    for (int i = 1; i < key.length(); i++) {
      char next = key.charAt(i);
      if (next > 127 || !(Character.isLetterOrDigit(next) || next == '_')) {
        return false;
      }
    }
    return key.length() > 1 && key.charAt(0) == mark;
  }

  /** The binding of an expression, which has no literals. */
  final class Bound extends Binding {
    private Bound(Parse parse) {
      super(parse);
    }

    @Override
    boolean partiql() {
      return false;
    }

    @Override
    String name(Token token) {
      String text = token.getText();
      if (token.getType() == DynamoLexer.NAME_REF) {
        return use(names, text, "name used in the document path is not defined; attribute name: ");
      }
      if (ReservedWords.has(text)) {
        throw validation("Attribute name is a reserved keyword; reserved keyword: " + text);
      }
      return text;
    }

    @Override
    Constant reference(Token token) {
      return use(
          values, token.getText(), "value used in expression is not defined; attribute value: ");
    }

    @Override
    Constant literal(LiteralContext literal) {
      throw parse.unexpected(literal.getStart());
    }

    @Override
    PathStep subscript(Token token) {
      if (token.getType() != DynamoLexer.NUMBER) {
        throw parse.unexpected(token);
      }
      return index(token.getText());
    }

    private <T> T use(Map<String, T> given, String key, String fault) {
      T meaning = given.get(key);
      if (meaning == null) {
        throw validation("An expression attribute " + fault + JsonText.brief(key));
      }
      used.add(key);
      return meaning;
    }
  }
}

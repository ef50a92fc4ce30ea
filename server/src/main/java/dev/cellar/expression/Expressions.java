package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.expression.grammar.DynamoParser.ConditionExpressionContext;
import dev.cellar.expression.grammar.DynamoParser.ProjectionExpressionContext;
import dev.cellar.expression.grammar.DynamoParser.UpdateExpressionContext;
import dev.cellar.filter.Filter;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.ItemUpdate;
import dev.cellar.json.JsonSlice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The expressions of one request, or the legacy parameters that stand for them. Read each, and then
 * call {@link #checkAllUsed}.
 */
public final class Expressions {
  public static final String CONDITION = "ConditionExpression";
  public static final String FILTER = "FilterExpression";
  public static final String KEY_CONDITION = "KeyConditionExpression";
  public static final String PROJECTION = "ProjectionExpression";
  public static final String UPDATE = "UpdateExpression";

  private static final int MAX_BYTES = 4096;
  private static final String CONNECTIVE = "ConditionalOperator";
  private static final List<String> LEGACY =
      List.of(
          "AttributesToGet",
          "AttributeUpdates",
          "Expected",
          "QueryFilter",
          "ScanFilter",
          CONNECTIVE,
          "KeyConditions");

  private final Function<String, @Nullable JsonSlice> request;
  private final Placeholders placeholders;

  private Expressions(Function<String, @Nullable JsonSlice> request) {
    this.request = request;
    placeholders =
        new Placeholders(request.apply(Placeholders.NAMES), request.apply(Placeholders.VALUES));
  }

  /**
   * Checks that a request's parameters go together.
   *
   * @param request its parameters by name; null for one that is missing or null
   * @param accepted the expressions that its operation takes, in the order that errors name them
   */
  public static Expressions of(Function<String, @Nullable JsonSlice> request, String... accepted) {
    List<String> given = given(request, Arrays.asList(accepted));
    if (given.isEmpty()) {
      if (request.apply(Placeholders.NAMES) != null) {
        throw validation(Placeholders.NAMES + " can only be specified when using expressions");
      }
      if (request.apply(Placeholders.VALUES) != null) {
        List<String> users = Stream.of(accepted).filter(it -> !it.equals(PROJECTION)).toList();
        throw validation(
            "%s can only be specified when using expressions: %s %s null"
                .formatted(
                    Placeholders.VALUES,
                    String.join(" and ", users),
                    users.size() > 1 ? "are" : "is"));
      }
    } else if (!given(request, LEGACY).isEmpty()) {
      throw validation(
          "Can not use both expression and non-expression parameters in the same request: Non-expression parameters: {%s} Expression parameters: {%s}"
              .formatted(String.join(", ", given(request, LEGACY)), String.join(", ", given)));
    }
    return new Expressions(request);
  }

  /** {@link #CONDITION}, {@link #FILTER} or {@link #KEY_CONDITION}. Null if there is none. */
  public @Nullable Filter condition(String parameter) {
    Filter bound =
        bind(
            parameter,
            Parse.Start.CONDITION,
            binding ->
                new ConditionBinder(binding)
                    .bind(((ConditionExpressionContext) binding.parse.tree()).term()));
    if (bound != null) {
      return bound;
    }
    return switch (parameter) {
      case CONDITION -> legacy("Expected", true);
      case KEY_CONDITION -> legacy("KeyConditions", false);
      default -> legacy(request.apply("QueryFilter") != null ? "QueryFilter" : "ScanFilter", true);
    };
  }

  /** Null if the whole item is wanted. */
  public @Nullable ItemProjection projection() {
    JsonSlice legacy = request.apply("AttributesToGet");
    return legacy != null
        ? LegacyParameters.attributesToGet(legacy)
        : bind(
            PROJECTION,
            Parse.Start.PROJECTION,
            binding ->
                new ItemProjection(
                    ((ProjectionExpressionContext) binding.parse.tree())
                        .paths.stream().map(binding::path).toList()));
  }

  /** One with no actions if there is none. */
  public ItemUpdate update() {
    JsonSlice legacy = request.apply("AttributeUpdates");
    ItemUpdate update =
        legacy != null
            ? LegacyParameters.attributeUpdates(legacy)
            : bind(
                UPDATE,
                Parse.Start.UPDATE,
                binding ->
                    new UpdateBinder(binding)
                        .bind(((UpdateExpressionContext) binding.parse.tree()).sections));
    return update != null ? update : new ItemUpdate(List.of());
  }

  /** Refuses a name or a value that none of the expressions has used. */
  public void checkAllUsed() {
    placeholders.checkAllUsed();
  }

  private <T> @Nullable T bind(String parameter, Parse.Start start, Function<Binding, T> binder) {
    JsonSlice json = request.apply(parameter);
    if (json == null) {
      return null;
    }
    try {
      String text = Shapes.string(json);
      int bytes = text.getBytes(UTF_8).length;
      if (bytes == 0) {
        throw validation("The expression can not be empty;");
      }
      if (bytes > MAX_BYTES) {
        throw validation(
            "Expression size has exceeded the maximum allowed size; expression size: " + bytes);
      }
      return binder.apply(placeholders.bindingOf(Parse.of(start, text)));
    } catch (DynamoException e) {
      throw e.reworded("Invalid " + parameter + ": ", "");
    }
  }

  private @Nullable Filter legacy(String parameter, boolean connected) {
    JsonSlice json = request.apply(parameter);
    JsonSlice connective = connected ? request.apply(CONNECTIVE) : null;
    boolean any =
        connective != null
            && Shapes.choice("conditionalOperator", connective, List.of("OR", "AND")).equals("OR");
    List<Filter> parts = json == null ? List.of() : LegacyParameters.conditions(parameter, json);
    if (parts.isEmpty()) {
      if (connective != null) {
        throw validation("ConditionalOperator cannot be used without Filter or Expected");
      }
      return null;
    }
    return any ? new Filter.Or(parts) : Filter.allOf(parts);
  }

  private static List<String> given(
      Function<String, @Nullable JsonSlice> request, List<String> parameters) {
    List<String> given = new ArrayList<>();
    for (String parameter : parameters) {
      if (request.apply(parameter) != null) {
        given.add(parameter);
      }
    }
    return given;
  }
}

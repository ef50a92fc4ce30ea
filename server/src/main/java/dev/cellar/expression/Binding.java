package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.grammar.DynamoParser.LiteralContext;
import dev.cellar.expression.grammar.DynamoParser.PathContext;
import dev.cellar.expression.grammar.DynamoParser.PredicateContext;
import dev.cellar.expression.grammar.DynamoParser.PrimaryContext;
import dev.cellar.expression.grammar.DynamoParser.StepContext;
import dev.cellar.expression.grammar.DynamoParser.SumContext;
import dev.cellar.expression.grammar.DynamoParser.TermContext;
import dev.cellar.item.AttributeType;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.DocumentPath.PathStep;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemSize;
import dev.cellar.item.Operand;
import dev.cellar.item.Operand.Computed;
import dev.cellar.item.Operand.Computed.Formula;
import dev.cellar.item.Operand.Constant;
import dev.cellar.json.JsonText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import org.antlr.v4.runtime.Token;
import org.jspecify.annotations.Nullable;

/** Gives the names and the values in a parse their meaning for one request. */
abstract sealed class Binding permits Placeholders.Bound, StatementBinding {
  /** A value may be used many times, and a shard is sent each use. */
  static final int MAX_BOUND_BYTES = 4 << 20;

  /** How deep connectives may nest, and functions. A shard walks the trees by recursion. */
  private static final int MAX_LEVELS = 32;

  final Parse parse;
  private long boundBytes;

  Binding(Parse parse) {
    this.parse = parse;
  }

  /** Whether the text is a statement, which has more operators and heeds no case in functions. */
  abstract boolean partiql();

  abstract String name(Token token);

  /** The value of a placeholder such as {@code :v}. */
  abstract Constant reference(Token token);

  abstract Constant literal(LiteralContext literal);

  /** What stands between the square brackets of a path. */
  abstract PathStep subscript(Token token);

  final DocumentPath path(PathContext path) {
    if (path.steps.size() >= ItemSize.MAX_LEVELS) {
      throw validation(
          "The document path has too many nesting levels; nesting levels: "
              + (path.steps.size() + 1));
    }
    List<PathStep> steps = new ArrayList<>(path.steps.size() + 1);
    steps.add(PathStep.named(name(path.head.getStart())));
    for (StepContext step : path.steps) {
      steps.add(
          step.member == null
              ? subscript(step.index)
              : PathStep.named(name(step.member.getStart())));
    }
    return counted(new DocumentPath(steps));
  }

  /** A path or a value. */
  final Operand simple(PrimaryContext primary) {
    if (primary.target != null) {
      return path(primary.target);
    }
    return counted(
        primary.reference != null ? reference(primary.reference) : literal(primary.constant));
  }

  final <T extends Operand> T counted(T operand) {
    boundBytes += operand.bytes();
    if (boundBytes > MAX_BOUND_BYTES) {
      throw validation("The names and values, counted once for each use, exceed 4 MB");
    }
    return operand;
  }

  final String function(PrimaryContext call) {
    return partiql() ? call.function.getText().toLowerCase(Locale.ROOT) : call.function.getText();
  }

  /** What a pair of parentheses holds. An expression may not have two pairs around one thing. */
  final TermContext inside(PrimaryContext group) {
    SumContext only = operandOf(group.group);
    if (!partiql() && only != null && only.operator == null && only.left.group != null) {
      throw validation("The expression has redundant parentheses;");
    }
    return group.group;
  }

  /** An operand without the parentheses around it. */
  final SumContext bare(SumContext sum) {
    return sum.operator == null && sum.left.group != null ? ungrouped(sum.left) : sum;
  }

  final SumContext ungrouped(PrimaryContext group) {
    SumContext only = operandOf(inside(group));
    if (only == null) {
      throw parse.unexpectedAfter(
          group.group.parts.getFirst().parts.getFirst().operands.getFirst());
    }
    return bare(only);
  }

  static PathStep index(String digits) {
    if (!digits.matches("0*[0-9]{1,9}")) {
      throw validation(
          "List index is not within the allowable range; index: [" + JsonText.brief(digits) + "]");
    }
    return PathStep.at(Integer.parseInt(digits));
  }

  static Computed computed(Formula formula, List<Operand> arguments) {
    Computed computed = new Computed(formula, arguments);
    checkLevels(levels(computed));
    return computed;
  }

  static void checkLevels(int levels) {
    if (levels > MAX_LEVELS) {
      throw validation(
          "The expression nests operators or functions more than " + MAX_LEVELS + " deep");
    }
  }

  private static int levels(Operand operand) {
    return operand instanceof Computed(_, var arguments)
        ? 1 + arguments.stream().mapToInt(Binding::levels).max().orElse(0)
        : 0;
  }

  static void requireCount(String function, List<?> arguments, int count) {
    if (arguments.size() != count) {
      throw validation(
          "Incorrect number of operands for operator or function; operator or function: %s, number of operands: %d"
              .formatted(function, arguments.size()));
    }
  }

  static void requirePath(String function, Operand operand) {
    if (!(operand instanceof DocumentPath)) {
      throw validation(
          "Operator or function requires a document path; operator or function: " + function);
    }
  }

  /** Refuses an operand whose type is known without an item, and is not allowed. */
  static void requireType(String function, Operand operand, Predicate<AttributeType> allowed) {
    AttributeType type =
        switch (operand) {
          case Constant constant -> constant.type();
          case Computed computed when computed.formula() == Formula.SIZE -> AttributeType.N;
          default -> null;
        };
    if (type != null && !allowed.test(type)) {
      throw validation(
          "Incorrect operand type for operator or function; operator or function: %s, operand type: %s"
              .formatted(function, type));
    }
  }

  static DynamoException unknownFunction(String name) {
    return validation("Invalid function name; function: " + JsonText.brief(name));
  }

  /** The one operand that a term is, or null if it is a condition. */
  private static @Nullable SumContext operandOf(TermContext term) {
    List<PredicateContext> parts = term.parts.getFirst().parts;
    PredicateContext first = parts.getFirst();
    return term.parts.size() == 1
            && parts.size() == 1
            && first.nots.isEmpty()
            && first.operator == null
        ? first.operands.getFirst()
        : null;
  }
}

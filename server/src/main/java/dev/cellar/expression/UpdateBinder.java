package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.grammar.DynamoLexer;
import dev.cellar.expression.grammar.DynamoParser.AssignmentContext;
import dev.cellar.expression.grammar.DynamoParser.PrimaryContext;
import dev.cellar.expression.grammar.DynamoParser.SectionContext;
import dev.cellar.expression.grammar.DynamoParser.SumContext;
import dev.cellar.item.AttributeType;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.ItemUpdate.Action;
import dev.cellar.item.ItemUpdate.Verb;
import dev.cellar.item.Operand;
import dev.cellar.item.Operand.Computed;
import dev.cellar.item.Operand.Computed.Formula;
import dev.cellar.item.Operand.Constant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Turns the parse of an update into an {@link ItemUpdate}, or refuses it in DynamoDB's words. */
final class UpdateBinder {
  private static final int MAX_OPERATORS = 300;

  private final Binding binding;
  private int operators;

  UpdateBinder(Binding binding) {
    this.binding = binding;
  }

  ItemUpdate bind(List<SectionContext> sections) {
    Set<Verb> seen = EnumSet.noneOf(Verb.class);
    List<Action> actions = new ArrayList<>();
    for (SectionContext section : sections) {
      Verb verb = Verb.valueOf(section.verb.getText().toUpperCase(Locale.ROOT));
      if (!seen.add(verb) && !binding.partiql()) {
        throw validation(
            "The \"" + verb + "\" section can only be used once in an update expression;");
      }
      section.actions.forEach(assignment -> actions.add(assignment(assignment)));
      for (int i = 0; i < section.paths.size(); i++) {
        DocumentPath path = binding.path(section.paths.get(i));
        actions.add(
            verb == Verb.REMOVE
                ? new Action(verb, path, null)
                : combining(verb, path, binding.counted(binding.reference(section.values.get(i)))));
      }
    }
    return ItemUpdate.checked(actions);
  }

  /** In a statement, {@code SET s = set_add(s, ..)} is an ADD, and likewise for DELETE. */
  private Action assignment(AssignmentContext assignment) {
    DocumentPath path = binding.path(assignment.path());
    SumContext sum = binding.bare(assignment.sum());
    String name =
        sum.operator == null && sum.left.function != null ? binding.function(sum.left) : "";
    if (!binding.partiql() || !(name.equals("set_add") || name.equals("set_delete"))) {
      return new Action(Verb.SET, path, value(sum));
    }
    List<Operand> arguments = arguments(sum.left);
    if (!arguments.getFirst().equals(path)
        || !(arguments.getLast() instanceof Constant set && set.value() instanceof SetValue)) {
      throw validation(
          "The arguments of " + name + " must be the attribute that is set, and a set");
    }
    return new Action(name.equals("set_add") ? Verb.ADD : Verb.DELETE, path, set);
  }

  private static Action combining(Verb verb, DocumentPath path, Constant operand) {
    String wrong =
        switch (operand.type()) {
          case SS, NS, BS -> null;
          case N -> verb == Verb.ADD ? null : "NUMBER";
          case S -> "STRING";
          case B -> "BINARY";
          case BOOL -> "BOOLEAN";
          case NULL -> "NULL";
          case L -> "LIST";
          case M -> "MAP";
        };
    if (wrong != null) {
      throw validation(
          "Incorrect operand type for operator or function; operator: %s, operand type: %s, typeSet: ALLOWED_FOR_%s_OPERAND"
              .formatted(verb, wrong, verb));
    }
    return new Action(verb, path, operand);
  }

  /** The right side of an assignment, which alone may be a sum. */
  private Operand value(SumContext sum) {
    if (sum.operator == null) {
      return operand(sum.left);
    }
    List<Operand> terms = List.of(operand(sum.left), operand(sum.right));
    terms.forEach(
        it -> Binding.requireType(sum.operator.getText(), it, type -> type == AttributeType.N));
    return computed(
        sum.operator.getType() == DynamoLexer.PLUS ? Formula.PLUS : Formula.MINUS, terms);
  }

  private Operand operand(SumContext sum) {
    if (sum.operator != null) {
      throw binding.parse.unexpected(sum.operator);
    }
    return operand(sum.left);
  }

  private Operand operand(PrimaryContext primary) {
    if (primary.group != null) {
      return operand(binding.ungrouped(primary));
    }
    if (primary.function == null) {
      return binding.simple(primary);
    }
    String name = binding.function(primary);
    if (name.equals("if_not_exists")) {
      List<Operand> arguments = arguments(primary);
      Binding.requirePath(name, arguments.getFirst());
      return computed(Formula.IF_NOT_EXISTS, arguments);
    }
    if (name.equals("list_append")) {
      List<Operand> arguments = arguments(primary);
      arguments.forEach(it -> Binding.requireType(name, it, type -> type == AttributeType.L));
      return computed(Formula.LIST_APPEND, arguments);
    }
    throw name.equals("size") || ConditionBinder.testNamed(name) != null
        ? validation("The function is not allowed in an update expression; function: " + name)
        : Binding.unknownFunction(name);
  }

  /** Every function of an update has two. */
  private List<Operand> arguments(PrimaryContext call) {
    List<Operand> arguments = new ArrayList<>();
    for (SumContext argument : call.arguments) {
      arguments.add(operand(argument));
    }
    Binding.requireCount(binding.function(call), arguments, 2);
    return arguments;
  }

  private Computed computed(Formula formula, List<Operand> arguments) {
    if (++operators > MAX_OPERATORS) {
      throw validation("The expression contains too many operators; operator count: " + operators);
    }
    return Binding.computed(formula, arguments);
  }
}

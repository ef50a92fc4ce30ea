package dev.cellar.expression;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.grammar.DynamoLexer;
import dev.cellar.expression.grammar.DynamoParser.DeleteContext;
import dev.cellar.expression.grammar.DynamoParser.InsertContext;
import dev.cellar.expression.grammar.DynamoParser.LiteralContext;
import dev.cellar.expression.grammar.DynamoParser.ReturningContext;
import dev.cellar.expression.grammar.DynamoParser.SelectContext;
import dev.cellar.expression.grammar.DynamoParser.SourceContext;
import dev.cellar.expression.grammar.DynamoParser.StatementContext;
import dev.cellar.expression.grammar.DynamoParser.TermContext;
import dev.cellar.expression.grammar.DynamoParser.UpdateContext;
import dev.cellar.filter.Filter;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.AttributeValue.Bool;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.MapValue;
import dev.cellar.item.AttributeValue.Null;
import dev.cellar.item.AttributeValue.Num;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.DocumentPath.PathStep;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemNumbers;
import dev.cellar.item.ItemSize;
import dev.cellar.item.Operand.Constant;
import dev.cellar.item.ReturnValues;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.antlr.v4.runtime.Token;
import org.jspecify.annotations.Nullable;

/** Turns the parse of PartiQL into a {@link Statement}. */
final class StatementBinding extends Binding {
  private final List<Bytes> parameters;
  private final int[] parameterPlaces;

  private StatementBinding(Parse parse, List<Bytes> parameters) {
    super(parse);
    this.parameters = parameters;
    parameterPlaces = parse.placesOf(DynamoLexer.PARAMETER);
  }

  static Statement bind(String text, List<Bytes> parameters) {
    Parse parse;
    try {
      parse = Parse.of(Parse.Start.STATEMENT, text);
    } catch (DynamoException e) {
      throw e.reworded("Statement wasn't well formed, can't be processed: ", "");
    }
    StatementBinding binding = new StatementBinding(parse, parameters);
    if (binding.parameterPlaces.length != parameters.size()) {
      throw validation("Number of parameters in request and statement don't match.");
    }
    return binding.statement((StatementContext) parse.tree());
  }

  private Statement statement(StatementContext statement) {
    InsertContext insert = statement.insert();
    if (insert != null) {
      if (insert.primary().constant == null
          || !(value(insert.primary().constant) instanceof MapValue(var item))) {
        throw validation(
            "Unsupported operation: Inserting anything but a single item is not supported");
      }
      // Through the wire's form, so that it is checked like any other item.
      return new Statement.Insert(
          table(insert.source()), WireForm.toStored(JsonSlice.of(WireForm.writeItem(item))));
    }
    UpdateContext update = statement.update();
    if (update != null) {
      return new Statement.Update(
          table(update.source()),
          new UpdateBinder(this).bind(update.sections),
          where(update.term()),
          returning(update.returning()));
    }
    DeleteContext delete = statement.delete();
    if (delete != null) {
      ReturnValues returning = returning(delete.returning());
      if (returning != ReturnValues.NONE && returning != ReturnValues.ALL_OLD) {
        throw validation(
            "Invalid returning clause: RETURNING %s %s *. Only RETURNING ALL OLD * is allowed in DELETE statements."
                .formatted(delete.returning().extent.getText(), delete.returning().age.getText()));
      }
      return new Statement.Delete(table(delete.source()), where(delete.term()), returning);
    }
    return statement.checked == null
        ? select(statement.select())
        : new Statement.Exists(table(statement.checked.source()), where(statement.checked.term()));
  }

  private Statement.Select select(SelectContext select) {
    SourceContext source = select.source();
    List<DocumentPath> paths = select.paths.stream().map(this::path).distinct().toList();
    if (paths.stream().map(DocumentPath::lastName).distinct().count() < paths.size()) {
      throw validation("Two of the selected paths end in the same name");
    }
    return new Statement.Select(
        name(source.table.getStart()),
        source.index == null ? null : name(source.index.getStart()),
        paths,
        where(select.term()),
        select.orders.stream()
            .map(it -> new Statement.OrderBy(path(it.path()), it.DESC() != null))
            .toList());
  }

  private String table(SourceContext source) {
    if (source.index != null) {
      throw validation("This operation is not supported on an index");
    }
    return name(source.table.getStart());
  }

  private Filter where(@Nullable TermContext term) {
    return term == null ? Filter.all() : new ConditionBinder(this).bind(term);
  }

  private ReturnValues returning(@Nullable ReturningContext clause) {
    if (clause == null) {
      return ReturnValues.NONE;
    }
    return switch ((clause.extent.getText() + " " + clause.age.getText())
        .toUpperCase(Locale.ROOT)) {
      case "ALL OLD" -> ReturnValues.ALL_OLD;
      case "ALL NEW" -> ReturnValues.ALL_NEW;
      case "MODIFIED OLD" -> ReturnValues.UPDATED_OLD;
      case "MODIFIED NEW" -> ReturnValues.UPDATED_NEW;
      default -> throw parse.unexpected(clause.extent);
    };
  }

  @Override
  boolean partiql() {
    return true;
  }

  @Override
  String name(Token token) {
    String name = token.getType() == DynamoLexer.QUOTED_NAME ? unquoted(token) : token.getText();
    if (name.isEmpty()) {
      throw validation("Path component cannot be an empty string");
    }
    return name;
  }

  @Override
  Constant reference(Token token) {
    throw parse.unexpected(token);
  }

  @Override
  Constant literal(LiteralContext literal) {
    if (literal.kind.getType() == DynamoLexer.PARAMETER) {
      return parameter(literal.kind);
    }
    AttributeValue value = value(literal);
    if (ItemSize.levels(value) > ItemSize.MAX_LEVELS) {
      throw ItemSize.tooDeep();
    }
    return Constant.of(value);
  }

  @Override
  PathStep subscript(Token token) {
    return switch (scalar(token, "")) {
      case Str(var name) -> PathStep.named(name);
      case Num number -> index(number.scalarText());
      default -> throw parse.unexpected(token);
    };
  }

  private AttributeValue value(LiteralContext literal) {
    List<AttributeValue> elements = new ArrayList<>();
    for (LiteralContext element : literal.elements) {
      elements.add(value(element));
    }
    return switch (literal.kind.getText()) {
      case "[" -> new ListValue(elements);
      case "<<" -> set(elements);
      case "{" -> map(literal.keys, elements);
      default -> scalar(literal.kind, literal.sign == null ? "" : literal.sign.getText());
    };
  }

  private AttributeValue scalar(Token token, String sign) {
    return switch (token.getType()) {
      case DynamoLexer.NUMBER -> ItemNumbers.parse(sign + token.getText());
      case DynamoLexer.STRING -> new Str(unquoted(token));
      case DynamoLexer.PARAMETER -> parameter(token).value();
      case DynamoLexer.NULL -> new Null();
      default -> new Bool(token.getType() == DynamoLexer.TRUE);
    };
  }

  private MapValue map(List<LiteralContext> keys, List<AttributeValue> values) {
    Map<String, AttributeValue> members = new LinkedHashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      if (!(value(keys.get(i)) instanceof Str(var name))) {
        throw validation("The names in a map must be strings");
      }
      if (members.put(name, values.get(i)) != null) {
        throw invalid("Duplicate attribute name: " + JsonText.brief(name));
      }
    }
    return new MapValue(members);
  }

  private static SetValue set(List<AttributeValue> members) {
    if (members.isEmpty()
        || !members.stream()
            .allMatch(it -> it.type().ordered() && it.type() == members.getFirst().type())) {
      throw validation(
          "A set must have one or more strings, numbers or binary values, all of one type");
    }
    SetValue set = SetValue.of(members);
    if (set.members().size() < members.size()) {
      throw invalid("Input collection contains duplicates");
    }
    return set;
  }

  private Constant parameter(Token token) {
    return new Constant(
        parameters.get(Arrays.binarySearch(parameterPlaces, token.getTokenIndex())));
  }

  private static String unquoted(Token token) {
    String text = token.getText();
    String quote = text.substring(0, 1);
    return text.substring(1, text.length() - 1).replace(quote + quote, quote);
  }
}

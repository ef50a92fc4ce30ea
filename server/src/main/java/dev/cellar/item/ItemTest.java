package dev.cellar.item;

import com.dynatrace.hash4j.hashing.HashStream64;
import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import dev.cellar.util.Substring;
import java.util.List;
import java.util.stream.IntStream;

/** One comparison or function of a condition. Values of different types are never in order. */
public record ItemTest(Operator operator, List<Operand> operands) {
  /** What decoding a byte counts for in a {@link WorkLimit}. */
  static final long DECODING_COST = 8;

  /** What can be asked of the first operand. */
  public enum Operator {
    EQ("="),
    NE("<>"),
    LT("<"),
    LE("<="),
    GT(">"),
    GE(">="),
    BETWEEN("BETWEEN"),
    IN("IN"),
    EXISTS("attribute_exists"),
    NOT_EXISTS("attribute_not_exists"),
    TYPE("attribute_type"),
    BEGINS_WITH("begins_with"),
    CONTAINS("contains");

    private final String text;

    Operator(String text) {
      this.text = text;
    }

    /** As an expression spells it. */
    public String text() {
      return text;
    }
  }

  /** Whether a stored item passes. An absent item is one with no attributes. */
  public boolean passes(JsonSlice item, WorkLimit work) {
    JsonSlice first = operands.getFirst().valueIn(item, work);
    if (first == null) {
      return operator == Operator.NOT_EXISTS || operator == Operator.NE;
    }
    return switch (operator) {
      case EXISTS -> true;
      case NOT_EXISTS -> false;
      case NE -> !holds(Operator.EQ, first, 1, item, work);
      case BETWEEN ->
          holds(Operator.GE, first, 1, item, work) && holds(Operator.LE, first, 2, item, work);
      case IN ->
          IntStream.range(1, operands.size())
              .anyMatch(it -> holds(Operator.EQ, first, it, item, work));
      default -> holds(operator, first, 1, item, work);
    };
  }

  public long bytes() {
    return operands.stream().mapToLong(Operand::bytes).sum();
  }

  /** Stored data depends on it. */
  public void addTo(HashStream64 hash) {
    operands.forEach(operand -> operand.addTo(hash));
    hash.putString(operator.name());
  }

  /** Relates a value to the operand at an index. */
  private boolean holds(
      Operator relation, JsonSlice left, int index, JsonSlice item, WorkLimit work) {
    JsonSlice right = operands.get(index).valueIn(item, work);
    if (right == null) {
      return false;
    }
    AttributeType type = StoredForm.typeOf(left);
    if (relation == Operator.TYPE) {
      return StoredForm.typeOf(right) == AttributeType.S && right.string().equals(type.name());
    }
    if (relation != Operator.CONTAINS && type != StoredForm.typeOf(right)) {
      return false;
    }
    if (relation == Operator.EQ) {
      return StoredForm.equal(left, right, work);
    }
    work.spend(DECODING_COST * (left.length() + right.length()));
    AttributeValue a = StoredForm.read(left);
    AttributeValue b = StoredForm.read(right);
    return switch (relation) {
      case CONTAINS -> contains(a, b);
      case BEGINS_WITH -> isText(a) && raw(a).prefix(raw(b).length()).equals(raw(b));
      case LT -> type.ordered() && AttributeValue.compare(a, b) < 0;
      case LE -> type.ordered() && AttributeValue.compare(a, b) <= 0;
      case GT -> type.ordered() && AttributeValue.compare(a, b) > 0;
      case GE -> type.ordered() && AttributeValue.compare(a, b) >= 0;
      default -> throw new IllegalArgumentException(relation + " relates no two values");
    };
  }

  private static boolean contains(AttributeValue whole, AttributeValue part) {
    if (isText(whole) && whole.type() == part.type()) {
      byte[] text = raw(whole).array();
      byte[] wanted = raw(part).array();
      return new Substring(wanted, 0, wanted.length).occursIn(text, 0, text.length);
    }
    return switch (whole) {
      case SetValue set -> set.contains(part);
      case ListValue(var elements) -> elements.contains(part);
      default -> false;
    };
  }

  private static boolean isText(AttributeValue value) {
    return value instanceof Str || value instanceof Bin;
  }

  private static Bytes raw(AttributeValue text) {
    return text instanceof Bin(var bytes) ? bytes : Bytes.wrap(SortKeys.utf8(text.scalarText()));
  }
}

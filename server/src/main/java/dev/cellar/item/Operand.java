package dev.cellar.item;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What stands for a value in a condition or an update. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Operand permits DocumentPath, Operand.Constant, Operand.Computed {
  /** The stored value that it has for a stored item, or null if it has none. */
  @Nullable JsonSlice valueIn(JsonSlice item, WorkLimit work);

  /** About how much memory it takes. */
  long bytes();

  /** Tells it from others in a fingerprint. Stored data depends on it. */
  void addTo(HashStream64 hash);

  /** A value that the request gives. */
  @JsonTypeName("Constant")
  record Constant(Bytes stored) implements Operand {
    public static Constant of(AttributeValue value) {
      return new Constant(StoredForm.write(value));
    }

    public AttributeValue value() {
      return StoredForm.read(JsonSlice.of(stored));
    }

    public AttributeType type() {
      return StoredForm.typeOf(JsonSlice.of(stored));
    }

    @Override
    public JsonSlice valueIn(JsonSlice item, WorkLimit work) {
      work.spend(stored.length());
      return JsonSlice.of(stored);
    }

    @Override
    public long bytes() {
      return 48L + stored.length();
    }

    @Override
    public void addTo(HashStream64 hash) {
      hash.putLong(ItemDigest.of(stored)).putChar('c');
    }
  }

  /** A function of other operands. All but {@code SIZE} are for updates, and can refuse one. */
  @JsonTypeName("Computed")
  record Computed(Formula formula, List<Operand> arguments) implements Operand {
    /** The functions. */
    public enum Formula {
      SIZE,
      IF_NOT_EXISTS,
      LIST_APPEND,
      PLUS,
      MINUS
    }

    @Override
    public @Nullable JsonSlice valueIn(JsonSlice item, WorkLimit work) {
      JsonSlice first = arguments.getFirst().valueIn(item, work);
      return switch (formula) {
        case SIZE -> first == null ? null : size(first, work);
        case IF_NOT_EXISTS -> first != null ? first : arguments.getLast().valueIn(item, work);
        case LIST_APPEND -> appended(first, arguments.getLast().valueIn(item, work), work);
        case PLUS, MINUS -> {
          BigDecimal second = number(arguments.getLast().valueIn(item, work));
          yield stored(
              ItemNumbers.checked(
                  number(first).add(formula == Formula.PLUS ? second : second.negate())));
        }
      };
    }

    @Override
    public long bytes() {
      return 48 + arguments.stream().mapToLong(Operand::bytes).sum();
    }

    @Override
    public void addTo(HashStream64 hash) {
      arguments.forEach(argument -> argument.addTo(hash));
      hash.putString(formula.name()).putChar('f');
    }

    static JsonSlice appended(@Nullable JsonSlice head, @Nullable JsonSlice tail, WorkLimit work) {
      List<JsonSlice> elements = Containers.elements(ItemUpdate.require(AttributeType.L, head));
      elements.addAll(Containers.elements(ItemUpdate.require(AttributeType.L, tail)));
      JsonSlice list = Containers.list(elements);
      work.spend(ItemTest.DECODING_COST * list.length());
      if (ItemSize.ofValue(list) > ItemSize.MAX_BYTES) {
        throw ItemUpdate.tooLarge();
      }
      return list;
    }

    private static @Nullable JsonSlice size(JsonSlice value, WorkLimit work) {
      work.spend(ItemTest.DECODING_COST * value.length());
      int size =
          switch (StoredForm.typeOf(value)) {
            case S -> value.string().length();
            case B -> ItemSize.ofValue(value);
            case M -> Containers.members(StoredForm.unwrapped(value)).size();
            case L, SS, NS, BS -> Containers.elements(StoredForm.unwrapped(value)).size();
            case N, BOOL, NULL -> -1;
          };
      return size < 0 ? null : JsonSlice.of(Bytes.utf8(Integer.toString(size)));
    }

    private static BigDecimal number(@Nullable JsonSlice value) {
      return new BigDecimal(ItemUpdate.require(AttributeType.N, value).toString());
    }

    private static JsonSlice stored(AttributeValue value) {
      return JsonSlice.of(StoredForm.write(value));
    }
  }
}

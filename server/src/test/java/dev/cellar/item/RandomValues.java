package dev.cellar.item;

import static java.util.stream.Collectors.joining;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.Bool;
import dev.cellar.item.AttributeValue.ListValue;
import dev.cellar.item.AttributeValue.MapValue;
import dev.cellar.item.AttributeValue.Null;
import dev.cellar.item.AttributeValue.Num;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/** Seeded attribute values, from few enough parts that they often meet. */
public final class RandomValues {
  private static final List<String> NAMES =
      List.of("a", "b", "$B", "$M", "$SS", "$NS", "$BS", "$x", "é", "q\"\n", "a.b", "\ud83d");
  private static final List<String> LETTERS =
      List.of("a", "b", "\0", "\"", "\\", "é", "\uffff", "😀");

  private final Random random;

  public RandomValues(Random random) {
    this.random = random;
  }

  public Map<String, AttributeValue> item(int depth) {
    Map<String, AttributeValue> item = new LinkedHashMap<>();
    for (int i = random.nextInt(5); i > 0; i--) {
      item.put(pick(NAMES), value(depth));
    }
    return item;
  }

  public AttributeValue value(int depth) {
    AttributeType type = pick(List.of(AttributeType.values()));
    return switch (type) {
      case S, N, B -> scalar(type);
      case BOOL -> new Bool(random.nextBoolean());
      case NULL -> new Null();
      case L ->
          new ListValue(
              Stream.generate(() -> value(depth - 1))
                  .limit(depth == 0 ? 0 : random.nextInt(4))
                  .toList());
      case M -> new MapValue(depth == 0 ? Map.of() : item(depth - 1));
      case SS, NS, BS ->
          SetValue.of(
              Stream.generate(() -> scalar(type.member())).limit(1 + random.nextInt(3)).toList());
    };
  }

  public AttributeValue scalar(AttributeType type) {
    if (type == AttributeType.N) {
      boolean small = random.nextBoolean();
      BigInteger digits = new BigInteger(small ? 7 : 1 + random.nextInt(120), random);
      return new Num(
          new BigDecimal(
              random.nextBoolean() ? digits : digits.negate(),
              small ? random.nextInt(-2, 3) : random.nextInt(-88, 131)));
    }
    if (type == AttributeType.S) {
      return new Str(
          Stream.generate(() -> pick(LETTERS)).limit(random.nextInt(4)).collect(joining()));
    }
    byte[] bytes = new byte[random.nextInt(5)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = pick(List.of(0, 1, 127, 128, 255, 255, random.nextInt(256))).byteValue();
    }
    return new Bin(Bytes.wrap(bytes));
  }

  public <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}

package dev.cellar.item;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.JsonSlice;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The key attributes of a table or an index, and DynamoDB's rules for their values. */
public record KeySchema(KeyAttribute partition, @Nullable KeyAttribute sort) {
  public List<KeyAttribute> attributes() {
    return sort == null ? List.of(partition) : List.of(partition, sort);
  }

  public boolean has(String name) {
    return partition.name().equals(name) || (sort != null && sort.name().equals(name));
  }

  /** Checks the {@code Key} of a request, which has these attributes and no others. */
  public ItemKey key(Map<String, AttributeValue> key) {
    if (key.size() != attributes().size()) {
      throw mismatch();
    }
    return checked(attribute -> {
      AttributeValue value = key.get(attribute.name());
      if (value == null || value.type() != attribute.type()) {
        throw mismatch();
      }
      return value;
    });
  }

  /** Checks that a stored item has a key, and returns it. */
  public ItemKey keyOf(JsonSlice item) {
    return checked(attribute -> {
      AttributeValue value = StoredForm.attribute(item, attribute.name());
      if (value == null) {
        throw invalid("Missing the key " + attribute.name() + " in the item");
      }
      if (value.type() != attribute.type()) {
        throw invalid(
            "Type mismatch for key %s expected: %s actual: %s"
                .formatted(attribute.name(), attribute.type(), value.type()));
      }
      return value;
    });
  }

  /** A key by the names of its attributes, in a map that the caller may change. */
  public Map<String, AttributeValue> named(ItemKey key) {
    Map<String, AttributeValue> named = new LinkedHashMap<>();
    named.put(partition.name(), key.partition());
    if (sort != null) {
      named.put(sort.name(), requireNonNull(key.sort()));
    }
    return named;
  }

  /** Refuses a value of the right type that is empty or too long for one of these attributes. */
  public AttributeValue checkValue(KeyAttribute attribute, AttributeValue value) {
    int length = length(value);
    if (length == 0) {
      throw validation(
          "One or more parameter values are not valid. %s Key: %s"
              .formatted(emptyKey(value), attribute.name()));
    }
    if (malformed(value)) {
      throw invalid("The value of the key " + attribute.name() + " is not valid Unicode");
    }
    if (length > limit(attribute)) {
      throw invalid(
          attribute.equals(partition)
              ? "Size of hashkey has exceeded the maximum size limit of2048 bytes"
              : "Aggregated size of all range keys has exceeded the size limit of 1024 bytes");
    }
    return value;
  }

  /** Refuses a value that a write would give to one of the attributes of an index. */
  public void checkIndexValue(String index, KeyAttribute attribute, AttributeValue value) {
    if (value.type() != attribute.type()) {
      throw invalid(
          "Type mismatch for Index Key %s Expected: %s Actual: %s IndexName: %s"
              .formatted(attribute.name(), attribute.type(), value.type(), index));
    }
    int length = length(value);
    if (length == 0) {
      throw validation(
          "One or more parameter values are not valid. A value specified for a secondary index key is not supported. %s IndexName: %s, IndexKey: %s"
              .formatted(emptyKey(value), index, attribute.name()));
    }
    if (malformed(value)) {
      throw invalid(
          "The value of the key %s is not valid Unicode. IndexName: %s"
              .formatted(attribute.name(), index));
    }
    if (length > limit(attribute)) {
      throw invalid(
          "Size limit exceeded for Index Key %s Actual Size: %d bytes Max Size: %d bytes IndexName: %s"
              .formatted(attribute.name(), length, limit(attribute), index));
    }
  }

  /** Whether an index with these keys holds a stored item. One from before it may not fit it. */
  public boolean covers(JsonSlice item) {
    return coveredKey(item) != null;
  }

  /** The key of a stored item in an index with these keys, or null if that does not hold it. */
  public @Nullable ItemKey coveredKey(JsonSlice item) {
    AttributeValue first = fitting(item, partition);
    AttributeValue second = first == null || sort == null ? null : fitting(item, sort);
    return first == null || (sort != null && second == null) ? null : new ItemKey(first, second);
  }

  private @Nullable AttributeValue fitting(JsonSlice item, KeyAttribute attribute) {
    AttributeValue value = StoredForm.attribute(item, attribute.name());
    if (value == null || value.type() != attribute.type()) {
      return null;
    }
    int length = length(value);
    return length == 0 || length > limit(attribute) || malformed(value) ? null : value;
  }

  private ItemKey checked(Function<KeyAttribute, AttributeValue> values) {
    AttributeValue first = values.apply(partition);
    AttributeValue second = sort == null ? null : checkValue(sort, values.apply(sort));
    return new ItemKey(checkValue(partition, first), second);
  }

  private int limit(KeyAttribute attribute) {
    return attribute.equals(partition)
        ? KeyText.MAX_PARTITION_KEY_BYTES
        : KeyText.MAX_SORT_KEY_BYTES;
  }

  /** Half a surrogate pair has no UTF-8, and would take more room in a key than is counted. */
  private static boolean malformed(AttributeValue value) {
    return value instanceof Str(var text) && !StoredForm.isUnicode(text);
  }

  /** A number is never empty or too long. */
  private static int length(AttributeValue value) {
    return switch (value) {
      case Str(var text) -> text.getBytes(UTF_8).length;
      case Bin(var bytes) -> bytes.length();
      default -> 1;
    };
  }

  private static String emptyKey(AttributeValue value) {
    return "The AttributeValue for a key attribute cannot contain an empty %s value."
        .formatted(value instanceof Bin ? "binary" : "string");
  }

  private static DynamoException mismatch() {
    return validation("The provided key element does not match the schema");
  }
}

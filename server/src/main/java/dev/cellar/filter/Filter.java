package dev.cellar.filter;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.item.ItemTest;
import dev.cellar.json.FieldPath;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.util.List;

/**
 * A parsed {@code where}. {@link FilterParser} makes one, and {@link FilterMatcher} evaluates it.
 * Values are held as {@link SortKeys}.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Filter {
  /** Matches every body. */
  static Filter all() {
    return new And(List.of());
  }

  /** All the parts match. None is itself an {@code And}. */
  @JsonTypeName("And")
  record And(List<Filter> parts) implements Filter {}

  /** One of the parts matches. */
  @JsonTypeName("Or")
  record Or(List<Filter> parts) implements Filter {}

  /** The part does not match. {@code ne} and {@code "exists":false} become this too. */
  @JsonTypeName("Not")
  record Not(Filter part) implements Filter {}

  /**
   * One of the values at a path passes a test. An array stands for its elements, so two of these on
   * one path can be met by different values, and a planner must not intersect them.
   */
  @JsonTypeName("Field")
  record Field(FieldPath path, ValueTest test) implements Filter {}

  /** A test of one of DynamoDB's items, by its rules: types are strict, and a list is one value. */
  @JsonTypeName("Item")
  record Item(ItemTest test) implements Filter {}

  /** What a single value can be asked. */
  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
  sealed interface ValueTest {}

  /** It is one of these, which are distinct and ascending. {@code eq} has one. */
  @JsonTypeName("In")
  record In(List<Bytes> keys) implements ValueTest {}

  /**
   * Its key is at least {@code from} and below {@code to}, which may leave none. All such values
   * are of one kind. {@code prefix} becomes this too.
   */
  @JsonTypeName("Range")
  record Range(Bytes from, Bytes to) implements ValueTest {}

  /** It is a string that has this one in it. */
  @JsonTypeName("Contains")
  record Contains(Bytes key) implements ValueTest {}

  /** Any value passes. */
  @JsonTypeName("Exists")
  record Exists() implements ValueTest {}

  /** Matches what all the parts match. */
  static Filter allOf(List<Filter> parts) {
    List<Filter> flat = parts.stream().flatMap(part -> part.conjuncts().stream()).toList();
    return flat.size() == 1 ? flat.getFirst() : new And(flat);
  }

  /** The filters that must all match for this one to. */
  default List<Filter> conjuncts() {
    return this instanceof And(var parts) ? parts : List.of(this);
  }

  /** About how much memory it takes. */
  default long bytes() {
    return 64
        + switch (this) {
          case And(var parts) -> parts.stream().mapToLong(Filter::bytes).sum();
          case Or(var parts) -> parts.stream().mapToLong(Filter::bytes).sum();
          case Not(var part) -> part.bytes();
          case Item(var test) -> test.bytes();
          case Field(var path, var test) ->
              path.names().stream().mapToLong(name -> 48 + name.length()).sum()
                  + keysOf(test).stream().mapToLong(key -> 48 + key.length()).sum();
        };
  }

  /** Tells one filter from another. Stored data depends on it. */
  default long fingerprint() {
    HashStream64 hash = Hashing.xxh3_64().hashStream();
    switch (this) {
      case And(var parts) -> parts.forEach(part -> hash.putChar('&').putLong(part.fingerprint()));
      case Or(var parts) -> parts.forEach(part -> hash.putChar('|').putLong(part.fingerprint()));
      case Not(var part) -> hash.putChar('!').putLong(part.fingerprint());
      case Item(var test) -> test.addTo(hash.putChar('i'));
      case Field(var path, var test) -> {
        path.names().forEach(hash::putString);
        keysOf(test).forEach(key -> hash.putByteArray(key.array()));
        hash.putInt(path.names().size())
            .putChar(
                switch (test) {
                  case In _ -> '=';
                  case Range _ -> '<';
                  case Contains _ -> '~';
                  case Exists _ -> '?';
                });
      }
    }
    return hash.getAsLong();
  }

  private static List<Bytes> keysOf(ValueTest test) {
    return switch (test) {
      case In(var keys) -> keys;
      case Range(var from, var to) -> List.of(from, to);
      case Contains(var key) -> List.of(key);
      case Exists _ -> List.of();
    };
  }
}

package dev.cellar.item;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The types of attribute value, by their names on the wire. */
public enum AttributeType {
  S,
  N,
  B,
  BOOL,
  NULL,
  L,
  M,
  SS,
  NS,
  BS;

  private static final List<AttributeType> ALL = List.of(values());

  public static @Nullable AttributeType named(String name) {
    for (AttributeType type : ALL) {
      if (type.name().equals(name)) {
        return type;
      }
    }
    return null;
  }

  /** Whether its values have an order, and so can be keys and members of sets. */
  public boolean ordered() {
    return this == S || this == N || this == B;
  }

  /** The type of a set's members. */
  public AttributeType member() {
    return switch (this) {
      case SS -> S;
      case NS -> N;
      case BS -> B;
      default -> throw new IllegalStateException(this + " is no set");
    };
  }

  /** The type of a set of these. */
  public AttributeType set() {
    return switch (this) {
      case S -> SS;
      case N -> NS;
      case B -> BS;
      default -> throw new IllegalStateException("no set holds " + this);
    };
  }
}

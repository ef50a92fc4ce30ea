package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.CommandException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a table's rows in the binary log. It reads their keys, and passes over the rest.
 */
final class RowImages {
  static final int TINY = 1, SHORT = 2, LONG = 3, FLOAT = 4, DOUBLE = 5, LONGLONG = 8, INT24 = 9;
  static final int DATE = 10, YEAR = 13, VARCHAR = 15, BIT = 16;
  static final int TIMESTAMP = 17, DATETIME = 18, TIME = 19;
  static final int JSON = 245, DECIMAL = 246, ENUM = 247, SET = 248, BLOB = 252, CHAR = 254;
  private static final int OLD_TIMESTAMP = 7, OLD_TIME = 11, OLD_DATETIME = 12;
  private static final int PACKED_BLOB = 140, PACKED_VARCHAR = 141, VECTOR = 242, GEOMETRY = 255;
  private static final int[] DIGIT_BYTES = {0, 1, 1, 2, 2, 3, 3, 4, 4};

  /** More than any row key can take, in any character set. */
  private static final int LONGEST_KEY = 8192;

  enum Kind {
    INSERT,
    UPDATE,
    PARTIAL_UPDATE,
    DELETE;

    boolean hasTwoImages() {
      return this == UPDATE || this == PARTIAL_UPDATE;
    }
  }

  /** A value as logged, with its type's code and parameter. */
  @SuppressWarnings("ArrayRecordComponent")
  record Value(int type, int meta, byte[] bytes) {}

  /** The key of a row before and after a change. A part that the log lacks is null. */
  record Keys(@Nullable List<@Nullable Value> before, @Nullable List<@Nullable Value> after) {}

  private final int[] types;
  private final int[] metas;

  private RowImages(int[] types, int[] metas) {
    this.types = types;
    this.metas = metas;
  }

  /** Reads a table map from its number of columns on. */
  static RowImages of(LogInput in) throws IOException {
    byte[] codes = in.bytes(in.packed());
    in.packed();
    int[] types = new int[codes.length];
    int[] metas = new int[codes.length];
    for (int i = 0; i < codes.length; i++) {
      types[i] = codes[i] & 0xFF;
      switch (types[i]) {
        case FLOAT, DOUBLE, BLOB, PACKED_BLOB, JSON, GEOMETRY, VECTOR, TIMESTAMP, DATETIME, TIME ->
            metas[i] = (int) in.number(1);
        case VARCHAR, PACKED_VARCHAR, BIT, DECIMAL -> metas[i] = (int) in.number(2);
        case CHAR -> { // The real type, with two more bits of the length in it.
          int real = (int) in.number(1);
          types[i] = real | 0x30;
          metas[i] = (int) in.number(1) | ((real & 0x30) ^ 0x30) << 4;
        }
        default -> {}
      }
    }
    return new RowImages(types, metas);
  }

  /** {@code first} and {@code second} are the columns in a row's images. */
  List<Keys> read(Kind kind, BitSet first, BitSet second, List<Integer> key, LogInput in)
      throws IOException {
    List<Keys> rows = new ArrayList<>();
    if (first.isEmpty()) { // Rows of nothing but defaults take no bytes.
      List<@Nullable Value> unknown = Arrays.asList(new Value[key.size()]);
      return List.of(new Keys(unknown, unknown));
    }
    while (in.left() > 0) {
      List<@Nullable Value> image = image(first, key, in);
      if (!kind.hasTwoImages()) {
        rows.add(kind == Kind.INSERT ? new Keys(null, image) : new Keys(image, null));
        continue;
      }
      if (kind == Kind.PARTIAL_UPDATE && (in.packed() & 1) != 0) {
        in.pass((Arrays.stream(types).filter(type -> type == JSON).count() + 7) / 8);
      }
      List<@Nullable Value> after = image(second, key, in);
      for (int part = 0; part < key.size(); part++) {
        if (!second.get(key.get(part))) {
          after.set(part, image.get(part));
        }
      }
      rows.add(new Keys(image, after));
    }
    return rows;
  }

  private List<@Nullable Value> image(BitSet columns, List<Integer> key, LogInput in)
      throws IOException {
    List<@Nullable Value> values = Arrays.asList(new Value[key.size()]);
    BitSet nulls = in.bits(columns.cardinality());
    int index = 0;
    for (int column = columns.nextSetBit(0); column >= 0; column = columns.nextSetBit(column + 1)) {
      if (!nulls.get(index++)) {
        long length = length(types[column], metas[column], in);
        int part = key.indexOf(column);
        if (part >= 0 && length <= LONGEST_KEY) {
          values.set(part, new Value(types[column], metas[column], in.bytes(length)));
        } else {
          in.pass(length);
        }
      }
    }
    return values;
  }

  private static long length(int type, int meta, LogInput in) throws IOException {
    return switch (type) {
      case TINY, YEAR -> 1;
      case SHORT -> 2;
      case INT24, DATE, OLD_TIME -> 3;
      case LONG, FLOAT, OLD_TIMESTAMP -> 4;
      case LONGLONG, DOUBLE, OLD_DATETIME -> 8;
      case TIME -> 3 + (meta + 1) / 2;
      case TIMESTAMP -> 4 + (meta + 1) / 2;
      case DATETIME -> 5 + (meta + 1) / 2;
      case BIT -> (meta >> 8) + ((meta & 0xFF) + 7) / 8;
      case DECIMAL -> digitBytes((meta & 0xFF) - (meta >> 8)) + digitBytes(meta >> 8);
      case ENUM, SET -> meta;
      case CHAR, VARCHAR, PACKED_VARCHAR -> in.number(meta < 256 ? 1 : 2);
      case BLOB, PACKED_BLOB, JSON, GEOMETRY, VECTOR -> in.number(meta);
      default ->
          throw new CommandException("the binary log has a column of the unknown type " + type);
    };
  }

  private static int digitBytes(int digits) {
    return digits / 9 * 4 + DIGIT_BYTES[digits % 9];
  }
}

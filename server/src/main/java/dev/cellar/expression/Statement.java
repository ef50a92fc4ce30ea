package dev.cellar.expression;

import dev.cellar.filter.Filter;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.ReturnValues;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A PartiQL statement with its parameters bound. Nothing has been checked against its table. */
public sealed interface Statement {
  /** Reads a statement. The parameters are its question marks' values, in the stored form. */
  static Statement parse(String text, List<Bytes> parameters) {
    return StatementBinding.bind(text, parameters);
  }

  String table();

  /**
   * A read.
   *
   * @param paths empty for the whole item
   */
  record Select(
      String table,
      @Nullable String index,
      List<DocumentPath> paths,
      Filter where,
      List<OrderBy> order)
      implements Statement {}

  /** One part of an {@code ORDER BY}. */
  record OrderBy(DocumentPath path, boolean descending) {}

  /** A new item, in the stored form. */
  record Insert(String table, Bytes item) implements Statement {}

  /** A change of an item that exists. */
  record Update(String table, ItemUpdate update, Filter where, ReturnValues returning)
      implements Statement {}

  /** The removal of an item. */
  record Delete(String table, Filter where, ReturnValues returning) implements Statement {}

  /** A transaction's demand that an item match. */
  record Exists(String table, Filter where) implements Statement {}
}

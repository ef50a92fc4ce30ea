package dev.cellar.item;

import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/** The primary key of one item, checked against its table. */
public record ItemKey(AttributeValue partition, @Nullable AttributeValue sort) {
  public Bytes row() {
    return KeyText.row(partition);
  }

  public Bytes column() {
    return sort == null ? KeyText.NO_SORT_KEY : KeyText.column(sort);
  }
}

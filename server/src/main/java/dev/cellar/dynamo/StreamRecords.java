package dev.cellar.dynamo;

import static dev.cellar.json.JsonBuffer.syntax;
import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.TableSchema.StreamView;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.FeedChange;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemKey;
import dev.cellar.item.ItemSize;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.KeyText;
import dev.cellar.item.StoredForm;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/** A table's changes as the records of its stream. */
record StreamRecords(TableStream stream) {
  private static final byte[] BY_THE_SERVICE =
      syntax(",'userIdentity':{'PrincipalId':'dynamodb.amazonaws.com','Type':'Service'}");

  /** A write that changes nothing has no record. Nor has an erased item whose key went with it. */
  boolean has(FeedChange change) {
    Bytes before = oldImage(change);
    Bytes after = change.cell().body();
    if (before == null || after == null) {
      return key(change) != null;
    }
    return !before.equals(after)
        && !StoredForm.readItem(JsonSlice.of(before))
            .equals(StoredForm.readItem(JsonSlice.of(after)));
  }

  /** Appends the record of a change that {@link #has} one. */
  void append(FeedChange change, JsonBuffer out) {
    CellVersion cell = change.cell();
    StreamView view = stream.spec().view();
    String name =
        switch (change.op()) {
          case INSERT -> "INSERT";
          case UPDATE -> "MODIFY";
          case DELETE -> "REMOVE";
        };
    out.append(syntax("{'eventID':"))
        .string(ChangeIds.of(stream.table().name(), cell).replace("-", ""));
    out.append(syntax(",'eventName':")).string(name);
    out.append(syntax(",'eventVersion':'1.1','eventSource':'aws:dynamodb','awsRegion':"));
    out.string(stream.table().schema().region());
    if (cell.lifetimeSource() == Lifetime.Source.ITEM_TTL) {
      out.append(BY_THE_SERVICE);
    }
    out.append(syntax(",'dynamodb':{'ApproximateCreationDateTime':"))
        .number(cell.time() / 1_000_000);
    Bytes keys = StoredForm.writeItem(stream.table().keys().named(requireNonNull(key(change))));
    long size = image("Keys", keys, out);
    if (view == StreamView.NEW_IMAGE || view == StreamView.NEW_AND_OLD_IMAGES) {
      size += image("NewImage", cell.body(), out);
    }
    if (view == StreamView.OLD_IMAGE || view == StreamView.NEW_AND_OLD_IMAGES) {
      size += image("OldImage", oldImage(change), out);
    }
    out.append(syntax(",'SequenceNumber':")).string(StreamShard.sequenceNumber(cell.position()));
    out.append(syntax(",'SizeBytes':")).number(size);
    out.append(syntax(",'StreamViewType':")).string(view.name()).append('}').append('}');
  }

  /** Appends a stored item as a member, if there is one, and returns its size. */
  private static int image(String name, @Nullable Bytes item, JsonBuffer out) {
    if (item == null) {
      return 0;
    }
    WireForm.appendItem(JsonSlice.of(item), out.append(',').string(name).append(':'));
    return ItemSize.of(item);
  }

  private @Nullable ItemKey key(FeedChange change) {
    KeySchema keys = stream.table().keys();
    CellKey cell = change.cell().key();
    AttributeValue partition = KeyText.fromRow(keys.partition().type(), cell.row());
    if (partition == null) {
      Bytes item = change.cell().deleted() ? oldImage(change) : change.cell().body();
      return item == null ? null : keys.keyOf(JsonSlice.of(item));
    }
    KeyAttribute sort = keys.sort();
    return new ItemKey(
        partition, sort == null ? null : KeyText.fromColumn(sort.type(), cell.column()));
  }

  private static @Nullable Bytes oldImage(FeedChange change) {
    return FeedChange.GONE.equals(change.previous()) ? null : change.previous();
  }
}

package dev.cellar.dynamo;

import static java.util.Objects.requireNonNull;

import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemKey;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.ItemUpdate;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellOp;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A write or a check that fits its table, with the operation that carries it out. */
record PlannedWrite(WriteRequest request, DynamoTable table, ItemKey key, CellOp op) {
  /** The stored item around a write. Each is null if it is absent, or was not asked for. */
  record Images(@Nullable Bytes before, @Nullable Bytes after) {}

  /** Its operation, which the attempts at a call then apply once. */
  TableOp in(Invocation call) {
    return new TableOp(table, op.withId(call.id()).withStamp(call.stamp()));
  }

  ItemWrite item() {
    return requireNonNull(op.item());
  }

  /** What a success that is no repeat says of the item. */
  Images images(Outcome outcome) {
    return switch (outcome) {
      case Outcome.Written written ->
          new Images(written.previous(), op.kind() == CellOp.Kind.PUT ? op.body() : written.body());
      case Outcome.Checked(var same) -> new Images(same, same);
      default -> throw new IllegalArgumentException(outcome + " is no success of a write");
    };
  }

  /** What its {@code ReturnValues} ask for, as a stored item. Null if that is nothing. */
  @Nullable Bytes returned(Images images) {
    return switch (request.returning()) {
      case NONE -> null;
      case ALL_OLD -> images.before();
      case ALL_NEW -> images.after();
      case UPDATED_OLD -> updated(images.before(), _ -> true);
      case UPDATED_NEW -> updated(images.after(), it -> it.verb() != ItemUpdate.Verb.REMOVE);
    };
  }

  private @Nullable Bytes updated(@Nullable Bytes item, Predicate<ItemUpdate.Action> shown) {
    if (item == null) {
      return null;
    }
    List<DocumentPath> paths =
        requireNonNull(request.update()).actions().stream()
            .filter(shown)
            .map(ItemUpdate.Action::path)
            .toList();
    Bytes parts = new ItemProjection(paths).apply(JsonSlice.of(item));
    return parts.length() == "{}".length() ? null : parts;
  }
}

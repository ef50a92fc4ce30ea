package dev.cellar.dynamo;

import dev.cellar.item.DynamoException;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one item has to do with the failure of its transaction.
 *
 * @param item the stored item on which its condition failed, if that was asked for
 */
record CancellationReason(String code, @Nullable String message, @Nullable Bytes item) {
  static final String CONDITION = "ConditionalCheckFailed";
  static final CancellationReason NONE = new CancellationReason("None", null, null);
  static final CancellationReason CONFLICT =
      new CancellationReason("TransactionConflict", "Transaction is ongoing for the item", null);

  static CancellationReason unfit(String message) {
    return new CancellationReason("ValidationError", message, null);
  }

  /** The error of a transaction, with a reason for each of its items. */
  static DynamoException canceled(List<CancellationReason> reasons) {
    List<Bytes> json =
        reasons.stream()
            .map(it ->
                new JsonObject()
                    .string("Code", it.code)
                    .string("Message", it.message)
                    .item("Item", it.item)
                    .toBytes())
            .toList();
    return new DynamoException(
        Answers.CANCELED,
        "Transaction cancelled, please refer cancellation reasons for specific reasons "
            + reasons.stream().map(CancellationReason::code).toList(),
        Map.of("CancellationReasons", JsonObject.array(json)));
  }
}

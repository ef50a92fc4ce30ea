package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.item.DynamoException;
import org.junit.jupiter.api.Test;

class ItemTransactionsTest {
  @Test
  void aConflictCancelsAFirstAttemptAndLeavesARetryInDoubt() {
    assertThat(conflict(false).type()).isEqualTo("TransactionCanceledException");
    assertThat(conflict(false).message()).endsWith("[TransactionConflict, TransactionConflict]");
    assertThat(conflict(true).type()).isEqualTo("InternalServerError");
  }

  private static DynamoException conflict(boolean retry) {
    Problem problem = new Problem(ErrorCode.TRANSACTION_CONFLICT, "a cell stayed locked");
    return (DynamoException)
        ItemTransactions.writeError(problem, 2, new Invocation(null, 0, retry));
  }
}

package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.Ledger.Entry;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The fault tests are only as good as this judge. */
class LedgerTest {
  private static final Entry FIRST = new Entry(10, 1, 100);
  private static final Entry SECOND = new Entry(20, 2, 200);
  private static final Entry DOUBTFUL = new Entry(30, 3, 300);

  private final Ledger ledger = new Ledger("row");

  @BeforeEach
  void write() {
    ledger.acknowledged(FIRST);
    ledger.acknowledged(SECOND);
    ledger.inDoubt(DOUBTFUL.value());
  }

  @Test
  void aWriteInDoubtMayOrMayNotLand() {
    assertThatCode(
            () -> {
              ledger.checkHistory(List.of(FIRST, SECOND));
              ledger.checkHistory(List.of(FIRST, SECOND, DOUBTFUL));
              ledger.checkRead(Optional.of(SECOND));
              ledger.checkRead(Optional.of(DOUBTFUL));
            })
        .doesNotThrowAnyException();
  }

  @Test
  void lostRepeatedAndInventedWritesFail() {
    for (List<Entry> history :
        List.of(
            List.of(FIRST),
            List.of(FIRST, SECOND, new Entry(20, 3, 300)),
            List.of(FIRST, SECOND, DOUBTFUL, new Entry(30, 4, 400)),
            List.of(FIRST, SECOND, new Entry(99, 3, 300)))) {
      assertThatThrownBy(() -> ledger.checkHistory(history)).isInstanceOf(AssertionError.class);
    }
  }

  @Test
  void staleReadsFail() {
    assertThatThrownBy(() -> ledger.checkRead(Optional.of(FIRST)))
        .isInstanceOf(AssertionError.class);
    assertThatThrownBy(() -> ledger.checkRead(Optional.empty())).isInstanceOf(AssertionError.class);
  }
}

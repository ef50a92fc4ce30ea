package dev.cellar.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.util.Bytes;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LifetimeTest {
  /** The cell was written at 100, and is patched at 110. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a longer lifetime of its own stays     | 900 | WRITE      | 0 | 20  | 900 | WRITE
          a shorter one does too                 | 120 | WRITE      | 0 | 500 | 120 | WRITE
          so does one equal to the datastore's   | 120 | WRITE      | 0 | 20  | 120 | WRITE
          the patch's own comes first            | 900 | WRITE      | 5 | 20  | 115 | WRITE
          the datastore's starts afresh          | 120 | DATASTORE  | 0 | 20  | 130 | DATASTORE
          also after the datastore's has changed | 120 | DATASTORE  | 0 | 50  | 160 | DATASTORE
          it stays if the datastore now has none | 120 | DATASTORE  | 0 | 0   | 120 | DATASTORE
          a permanent cell gets the datastore's  | 0   | UNRECORDED | 0 | 20  | 130 | DATASTORE
          or stays permanent                     | 0   | UNRECORDED | 0 | 0   | 0   | UNRECORDED
          format 1, unlike the datastore's       | 900 | UNRECORDED | 0 | 20  | 900 | WRITE
          format 1, like the datastore's         | 120 | UNRECORDED | 0 | 20  | 130 | DATASTORE
          """)
  void aPatch(
      String scenario,
      long expires,
      Lifetime.Source source,
      long writeTtl,
      long datastoreTtl,
      long expectedExpiry,
      Lifetime.Source expectedSource) {
    Bytes one = Bytes.utf8("1");
    CellVersion live =
        new CellVersion(new CellKey(one, one, one), 1, 1, 100, 100, 0, expires, source, 1, one);
    assertThat(Lifetime.of(110, writeTtl, datastoreTtl, Optional.of(live)))
        .isEqualTo(new Lifetime(expectedExpiry, expectedSource));
  }

  @Test
  void theStoredCodesNeverChange() {
    assertThat(Lifetime.Source.ofCode(0)).isEqualTo(Lifetime.Source.UNRECORDED);
    assertThat(Lifetime.Source.ofCode(1)).isEqualTo(Lifetime.Source.DATASTORE);
    assertThat(Lifetime.Source.ofCode(2)).isEqualTo(Lifetime.Source.WRITE);
    assertThat(Lifetime.Source.ofCode(3)).isEqualTo(Lifetime.Source.ERASURE);
    assertThat(Lifetime.Source.ofCode(4)).isEqualTo(Lifetime.Source.ITEM_TTL);
  }
}

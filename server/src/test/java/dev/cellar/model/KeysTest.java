package dev.cellar.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.util.Bytes;
import java.util.List;
import java.util.function.Function;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeysTest {
  /** The published XXH3 values. If these change, stored rows can no longer be found. */
  @Test
  void theHashIsFixed() {
    assertThat(DatastoreSettings.hash(Bytes.EMPTY).hex()).isEqualTo("2d06800538d394c2");
    assertThat(DatastoreSettings.hash(Bytes.utf8("abc")).hex()).isEqualTo("78af5f94892f3950");
  }

  @Property(seed = "1")
  void rangeTokensOrderAsRowsDo(
      @ForAll("rows") String first, @ForAll("rows") String second, @ForAll boolean delimited) {
    DatastoreSettings settings =
        new DatastoreSettings(Partitioning.RANGE, 1, delimited ? "||" : null, 0, 0, 0);
    Function<String, CellKey> key =
        row -> new CellKey(settings.token(Bytes.utf8(row)), Bytes.utf8(row), Bytes.EMPTY);
    assertThat(Integer.signum(key.apply(first).compareTo(key.apply(second))))
        .isEqualTo(Integer.signum(Bytes.utf8(first).compareTo(Bytes.utf8(second))));
  }

  @Property(seed = "2")
  void aDescendingScanBeginsInThePartitionJustBelowItsEnd(
      @ForAll("rows") String low, @ForAll("rows") String high) {
    TokenRange partition = new TokenRange(Bytes.utf8(low), Bytes.utf8(low + high));
    assertThat(partition.contains(KeyRange.of(partition).anchor(true))).isTrue();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 32, 1000, 1024})
  void firstPartitionsCoverEveryTokenOnce(int count) {
    for (List<TokenRange> ranges : List.of(TokenRange.evenly(count), TokenRange.overText(count))) {
      assertThat(ranges).hasSize(count);
      assertThat(ranges.getFirst().from()).isEqualTo(Bytes.EMPTY);
      assertThat(ranges.getLast().to()).isNull();
      for (int i = 1; i < count; i++) {
        assertThat(ranges.get(i).from())
            .isEqualTo(ranges.get(i - 1).to())
            .isGreaterThan(ranges.get(i - 1).from());
      }
    }
  }

  @Provide
  Arbitrary<String> rows() {
    return Arbitraries.strings()
        .withChars('\0', 'a', '0', '|', '~', 'é')
        .ofMinLength(1)
        .ofMaxLength(6);
  }
}

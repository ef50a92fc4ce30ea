package dev.cellar.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CompressionTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gzip                     | true
          deflate, GZIP ; Q=0.5,br | true
          x-gzip                   | true
          *                        | true
          gzip, identity;q=0       | true
          gzip;q=0                 | false
          gzip;q=0.000, *          | false
          gzip;q=0.5, identity     | false
          gzip;q=much              | false
          br, zstd                 | false
          ''                       | false
          """)
  void gzipIsUsedOnlyIfTheCallerAllowsIt(String header, boolean wanted) {
    assertThat(Compression.wanted(List.of(header))).isEqualTo(wanted);
  }
}

package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class MySqlDialectTest {
  @Test
  void pagesMustBeLargeEnoughForTheLongestKeys() {
    assertThatThrownBy(withPages(8192)::check).hasMessageContaining("innodb_page_size is 8192");
    assertThatCode(withPages(16_384)::check).doesNotThrowAnyException();
  }

  private static MySqlDialect.Server withPages(int bytes) {
    return new MySqlDialect.Server("8.4.0", 64 << 20, 1, bytes, "cellar");
  }
}

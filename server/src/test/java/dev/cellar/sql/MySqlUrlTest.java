package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** URLs are only parsed here; nothing connects. */
class MySqlUrlTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "db.example/s?user=u",
        "db.example/s?user=u&sslMode=",
        "db.example/s?user=u&requireSSL=true",
        "db.example/s?user=u&useSSL=true",
        "127.0.0.1.example/s",
        "127.0.0.1,db.example/s",
        "127.0.0.1/s?requireSSL=true"
      })
  void aLinkThatCouldBeClearTextUnawaresIsRefusedWithTheChoices(String rest) {
    assertThatThrownBy(() -> MySqlUrl.checked("jdbc:mysql://" + rest))
        .hasMessageContainingAll("verify-full&serverSslCert=", "sslMode=trust", "sslMode=disable");
  }

  @ParameterizedTest
  @CsvSource({
    "db.example/s?sslMode=trust&serverTimezone=UTC&password=hunter2, serverTimezone",
    "db.example/s?sslMode=trust&serverSslCert=/ca.pem&password=hunter2, would not be checked",
    "db.example/s?sslMode=verify-full&SSLMODE=disable, twice",
    "db.example/s?sslMode=preferred&password=hunter2, preferred",
    "localhost/s?password=a&hunter2, an option",
    "u:hunter2@localhost/s, must look like"
  })
  void whatTheDriverWouldIgnoreIsRefusedWithoutThePassword(String rest, String cause) {
    assertThatThrownBy(() -> MySqlUrl.checked("jdbc:mysql://" + rest))
        .hasMessageContaining(cause)
        .hasMessageNotContaining("hunter2");
  }

  @ParameterizedTest
  @CsvSource({
    "127.0.0.1:3307/s?user=u&password=p@ss&, true",
    "localhost/s, true",
    "[::1]/s?connectTimeout=5, true",
    "db.example/s?sslMode=disable, true",
    "db.example/s?sslMode=trust,",
    "db.example/s?sslmode=VERIFY_IDENTITY&serverSslCert=/ca.pem,"
  })
  void aLinkInClearTextMayFetchTheKeyThatMySqlsLoginNeeds(String rest, String fetches) {
    assertThat(MySqlUrl.checked("jdbc:mysql://" + rest).properties().get("allowPublicKeyRetrieval"))
        .isEqualTo(fetches);
  }
}

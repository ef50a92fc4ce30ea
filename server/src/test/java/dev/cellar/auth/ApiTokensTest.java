package dev.cellar.auth;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Warning;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ApiTokensTest {
  private static final long DAY = TimeUnit.DAYS.toMicros(1);
  private static final Catalog EMPTY = Catalog.founded("c", "127.0.0.1:1", "", "");

  @Test
  void warnsForTwoWeeksBeforeTheLastAdminTokenExpires() {
    Catalog catalog = with(with(EMPTY, "old", Grant.EVERYTHING, 5), "new", Grant.EVERYTHING, 30);
    assertThat(warnings(EMPTY, 0)).isEmpty();
    assertThat(warnings(catalog, 15)).isEmpty();
    assertThat(warnings(catalog, 16))
        .containsExactly(
            new Warning(
                "admin-token-expiring",
                "the last admin token, 'new', expires at 1970-01-31T00:00:00.000000Z"));
    assertThat(warnings(catalog, 30).toString()).contains("expired at");
    assertThat(warnings(with(catalog, "lasting", Grant.EVERYTHING, 0), 30)).isEmpty();
  }

  @Test
  void aTokenThatCannotMakeTokensIsNoSuccessor() {
    Catalog catalog = with(EMPTY, "ops", Grant.EVERYTHING, 1);
    catalog = with(catalog, "app", new Grant(Grant.Role.WRITE, List.of(), List.of()), 0);
    catalog = with(catalog, "team", new Grant(Grant.Role.ADMIN, List.of("trips"), List.of()), 0);
    assertThat(warnings(catalog, 0)).hasSize(1);
  }

  private static List<Warning> warnings(Catalog catalog, long day) {
    return ApiTokens.warnings(catalog, day * DAY).toList();
  }

  private static Catalog with(Catalog catalog, String name, Grant grant, long lastDay) {
    return ApiTokens.add(
        catalog, new ApiTokens.Token(name, ApiTokens.hash(name), grant, 0, 0, lastDay * DAY));
  }
}

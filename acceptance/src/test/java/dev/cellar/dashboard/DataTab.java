package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static java.util.stream.Collectors.joining;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Route;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** Browsing cells. */
interface DataTab extends Stage {
  @Test
  default void anyKeyLeadsToItsHistoryAndIsShownAsText() {
    List<String> keys = List.of(".", "..", "a/../b", "50% + a&b=c#d?", " é😀 ", MARKUP);
    cluster().create("keys", "{\"partitioning\":\"range\"}");
    keys.forEach(key -> first().put(Http.cell("keys", key, key), "\"" + key + "\"").ok());
    first().put(Http.cell("keys", "line\nbreak\u202e", "c"), "1").ok();
    page().navigate("/#view=data");
    at("#datastores").getByText("keys").click();
    assertThat(at("#browser tbody")).containsText("line\\u{a}break\\u{202e}");
    for (String key : keys) {
      page()
          .locator("#browser td:first-child")
          .getByText(key, new Locator.GetByTextOptions().setExact(true))
          .click();
      assertThat(at("#browser tbody tr")).hasCount(1);
      at("#browser td:nth-child(2) a").click();
      Assertions.assertThat(at("#browser pre").textContent()).isEqualTo("\"" + key + "\"");
      Assertions.assertThat(at("#browser h2").textContent())
          .isEqualTo("keys › " + key + " › " + key);
      assertThat(at("main img, main b")).hasCount(0);
      at("#browser h2 a").first().click();
    }
  }

  @Test
  default void aHistoryKeepsEveryDigitAndComesInPages() throws IOException {
    String body =
        """
        {"id":12345678901234567890123, "price":1.10,"2":1E400,"1":-0.0,
         "body":{"body":[[],{}]},"id":"\\\\\\"},\\u00e9\\\\"}\
        """;
    String cell = Http.cell("exact", "r", "c");
    cluster().create("exact", "{\"partitions\":1}");
    IntStream.range(0, 9).forEach(_ -> first().put(cell, "9007199254740993").ok());
    first().put(cell, "[" + "1,".repeat(500_000) + "1]").ok();
    first().put(cell, body).ok();
    first().delete(cell).ok();

    page().navigate("/#view=data&datastore=exact");
    assertThat(at("#browser")).containsText("no live cell");
    page().getByLabel("Row key").fill("r");
    page().getByLabel("Column").fill("c");
    page().keyboard().press("Enter");
    assertThat(at("article").nth(0)).containsText("Version 12deleted");
    Assertions.assertThat(at("article pre").nth(0).textContent())
        .isEqualTo(
            """
            {
              "id": 12345678901234567890123,
              "price": 1.10,
              "2": 1E400,
              "1": -0.0,
              "body": {
                "body": [
                  [],
                  {}
                ]
              },
              "id": "\\\\\\"},\\u00e9\\\\"
            }\
            """);
    Path saved = page().waitForDownload(() -> page().getByText("Download").first().click()).path();
    Assertions.assertThat(Files.readString(saved)).isEqualTo(body);
    assertThat(at("article").nth(2)).containsText("only the start of 1,000,003 characters");
    page().getByText("Next").click();
    assertThat(at("article pre")).hasText(new String[] {"9007199254740993", "9007199254740993"});
    page().getByText("Previous").click();
    assertThat(at("article")).hasCount(10);

    page().navigate("/#view=data&datastore=absent");
    assertThat(at("#browser .problem")).containsText("absent");
  }

  @Test
  default void openingTheSameCellAgainFetchesIt() {
    cluster().create("fresh", "{\"partitions\":1}");
    String cell = Http.cell("fresh", "r", "c");
    first().put(cell, "1").ok();
    page().navigate("/#view=data&datastore=fresh&row=r&column=c");
    assertThat(at("article pre")).hasText("1");
    first().put(cell, "2").ok();
    button("Open").last().click();
    assertThat(at("article pre")).hasText(new String[] {"2", "1"});

    at("#datastores").getByText("fresh").click();
    assertThat(at(".preview")).hasText("2");
    first().put(cell, "3").ok();
    page().keyboard().press("Enter");
    assertThat(at(".preview")).hasText("3");
  }

  @Test
  default void aListKeepsItsPageAndTheKeyboardItsPlace() {
    cluster().create("long", "{\"partitioning\":\"range\"}");
    fill("long", 190, i -> "" + i);
    Locator top = at("#browser td").first();
    page().navigate("/#view=data&datastore=long");
    assertThat(top).hasText("r000");
    button("Next").focus();
    for (String row : List.of("r050", "r100")) {
      page().keyboard().press("Enter");
      assertThat(top).hasText(row);
    }

    List<Route> held = new ArrayList<>();
    page().route("**/rows?*", held::add);
    at("#browser td").last().scrollIntoViewIfNeeded();
    page().keyboard().press("Enter");
    assertThat(at(".pager")).containsText("Page 4 · Loading…");
    Assertions.assertThat(page().evaluate("scrollY")).isEqualTo(0);
    page().waitForCondition(() -> !held.isEmpty());
    held.getFirst().resume();
    page().unroute("**/rows?*"); // Not sooner, since that lets the held request go.
    assertThat(top).hasText("r150");
    assertThat(button("Next")).isFocused();

    top.locator("a").click();
    assertThat(at("#browser tbody tr")).hasCount(1);
    page().goBack();
    assertThat(at("#browser tbody tr")).hasCount(40);
    page().reload();
    assertThat(top).hasText("r150");
    button("Previous").click();
    assertThat(top).hasText("r100");
    button("First").click();
    assertThat(top).hasText("r000");
  }

  @Test
  default void joinedEmojiFlagsAndPersianAreShownAsStored() {
    String family = "👨\u200d👩\u200d👧";
    String scotland =
        "🏴"
            + "gbsct\u007f"
                .chars()
                .mapToObj(it -> Character.toString(0xe0000 + it))
                .collect(joining());
    String text = String.join(" ", family, "🏳\ufe0f\u200d🌈", scotland, "می\u200cخواهم");
    cluster().create("scripts", "{\"partitioning\":\"range\"}");
    first().put(Http.cell("scripts", "a\u200db", "c"), "\"" + "x".repeat(195) + family + "\"").ok();
    first().put(Http.cell("scripts", text, "c"), "\"" + text + "\"").ok();
    page().navigate("/#view=data&datastore=scripts");
    assertThat(at("#browser tbody tr")).hasCount(2);
    Assertions.assertThat(at("#browser td:first-child").allTextContents())
        .containsExactly("a\\u{200d}b", text);
    Assertions.assertThat(at(".preview").allTextContents())
        .containsExactly("\"" + "x".repeat(195) + "…", "\"" + text + "\"");
    at("#browser td:nth-child(2) a").last().click();
    Assertions.assertThat(at("article pre").textContent()).isEqualTo("\"" + text + "\"");
  }

  @Test
  default void anErrorKeepsTheNodesWords() {
    String detail = "trips has no such thing";
    page()
        .route(
            "**/rows?*",
            route ->
                route.fulfill(
                    new Route.FulfillOptions()
                        .setStatus(404)
                        .setBody("{\"detail\":\"" + detail + "\"}")));
    page().navigate("/#view=data&datastore=trips");
    assertThat(at("#browser .problem")).hasText(detail);
  }

  @Test
  default void listsComeBackWithTheirNode() {
    cluster().create("patient", "{\"partitions\":1}");
    fill("patient", 1, _ -> "7");
    page().route("**/v1/**", Route::abort);
    page().clock().install();
    page().navigate("/#view=data&datastore=patient");
    assertThat(at("#offline")).isVisible();
    assertThat(at("#datastores")).containsText("Waiting for the node");
    assertThat(at("#browser")).containsText("Trying again");
    page().unrouteAll();
    pollNow();
    assertThat(at("#datastores .current")).containsText("patient");
    assertThat(at(".preview")).hasText("7");
    assertThat(at("#offline")).isHidden();
  }
}

package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import dev.cellar.testkit.Cluster;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** Finding cells by their bodies. */
interface FindBox extends Stage {
  @Test
  default void aFindSaysWhichIndexWouldHelpAndThenUsesIt() {
    cluster().create("rides", "{\"partitions\":2}");
    fill(
        "rides",
        140,
        i ->
            "{\"city\":\"%s\",\"fare\":%d.50,\"payment\":\"cash\"}"
                .formatted(i % 2 == 0 ? "Pune" : "New York", i));
    page().navigate("/#view=data&datastore=rides");
    page().getByLabel("Order by").fill("fare");
    page().getByLabel("Descending").check();
    find("city=\"New York\" fare > 10 fare<=137.5");
    assertThat(at("#query-plan")).containsText("no index");
    assertThat(at("#query-plan .command"))
        .hasText("cellar index create rides by-city-fare city,fare");
    assertThat(at(".preview").first()).containsText("\"fare\":137.50");
    assertThat(page().getByLabel("Where")).isFocused();
    assertThat(at(".preview")).hasCount(50);
    button("Next").click();
    assertThat(at(".preview")).hasCount(14);
    assertThat(at(".preview").last()).containsText("\"fare\":11.50");
    assertFits();
    page().setViewportSize(PHONE_WIDTH, 900);
    Assertions.assertThat(at(".preview").first().boundingBox().width).isGreaterThan(300);

    String index = "/v1/datastores/rides/indexes/by-city-fare";
    first().put(index, "{\"column\":\"BASE\",\"fields\":[\"city\",\"fare\"]}").ok();
    Cluster.eventually()
        .pollInSameThread()
        .until(() -> {
          button("Find").click();
          return at("#query-plan p").first().textContent().contains("Uses by-city-fare");
        });
    assertThat(at("#query-plan .command")).hasCount(0);
    assertThat(at(".preview").first()).containsText("\"fare\":137.50");
  }

  @Test
  default void aFindRoundsNoNumberAndNamesWhatIsWrong() {
    cluster().create("ids", "{\"partitions\":1}");
    fill("ids", 2, i -> "{\"id\":900719925474099%d,\"$a\":\"x y%1$d\"}".formatted(2 + i));
    page().navigate("/#view=data&datastore=ids");
    String cases =
        """
        id=9007199254740993           | r001
        {"id":9007199254740992}       | r000
        $a='x y3' and id!=1           | r001
        id>1 id>9007199254740993      | No cell of the column BASE matches
        city=New York                 | 'York' is no condition
        city="New                     | 'city="New' is no condition
        {"id":1},"column":"x"         | not valid JSON
        {"id":{"between":1}}          | between
        """;
    cases
        .lines()
        .map(line -> line.split("\\|", 2))
        .forEach(it -> {
          find(it[0].strip());
          assertThat(at(".page[aria-busy=false]")).containsText(it[1].strip());
          assertThat(at(".preview")).hasCount(it[1].contains("r00") ? 1 : 0);
        });
  }

  private void find(String where) {
    page().getByLabel("Where").fill(where);
    page().getByLabel("Where").press("Enter");
  }
}

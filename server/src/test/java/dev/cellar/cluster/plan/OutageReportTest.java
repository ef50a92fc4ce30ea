package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the status and the events tell of an outage. */
class OutageReportTest {
  @Test
  void theWorstComesFirstWithItsTimes() {
    ClusterReport status = status("a b:suspect c / d e:suspect f:suspect");
    assertThat(status.warnings())
        .map(it -> it.severity() + " " + it.code())
        .startsWith("critical no-leader", "serious node-suspect")
        .endsWith("warning low-reserve");
    assertThat(status.warnings().get(1).detail())
        .isEqualTo("b (b) has been silent for 5 s, and is due for replacement in 4 min 55 s");
    assertThat(status.nodes().subList(0, 2))
        .map(it -> it.silentSeconds() + " " + it.replaceInSeconds())
        .containsExactly("null null", "5 295");
  }

  @Test
  void aShardWithoutALeaderHasNoKnownSize() {
    assertThat(status("a b c / d e:dead f:dead").shards())
        .map(ClusterReport.Shard::bytes)
        .containsExactly(0L, null);
  }

  @Test
  void anElectionOfTheCatalogIsNoAlarmUnlessItLasts() {
    ClusterView deaf = new ClusterView(Fleet.of(7, "auto").catalog(), Map.of(), 0, 0);
    ClusterReport.Warning early =
        StatusReport.of(deaf, null, 3 * Fleet.SECOND).warnings().getFirst();
    assertThat(early.severity()).isEqualTo("notice");
    assertThat(early.detail()).contains("electing").doesNotContain("recover");
    ClusterReport.Warning late =
        StatusReport.of(deaf, null, 70 * Fleet.SECOND).warnings().getFirst();
    assertThat(late.severity()).isEqualTo("critical");
    assertThat(late.detail()).contains("for 1 min 10 s", "cellar recover catalog");

    assertThat(StatusReport.of(deaf, "n1").warnings())
        .as("of a leader that has heard nobody yet")
        .isNotEmpty()
        .allMatch(it -> "notice".equals(it.severity()));
    assertThat(Sightings.toldBy(List.of()).news(deaf, "n1", 1)).isEmpty();
  }

  @Test
  void eachSilenceElectionAndReturnIsToldOnceWhoeverLeads() {
    Fleet fleet = Fleet.of(3, "0");
    assertThat(tell(fleet, "n1", 1)).isEmpty();
    fleet.model.down.put("n1", fleet.model.now - 5 * Fleet.SECOND);
    assertThat(tell(fleet, "n2", 2))
        .startsWith("n1 (new-n1) went silent", "n2 now leads the catalog");
    assertThat(tell(fleet, "n2", 2)).isEmpty();
    fleet.model.down.remove("n1");
    assertThat(tell(fleet, "n3", 3)).startsWith("n1 (new-n1) is back", "n3 now leads the catalog");
    assertThat(tell(fleet, "n3", 4)).isEmpty();
  }

  @Test
  void aFlappingNodeIsToldOfEverMoreSeldomAndItsLastStateInTheEnd() {
    Fleet fleet = Fleet.of(3, "0");
    long told = 0;
    for (int flap = 0; flap < 360; flap++) {
      fleet.model.now += 10 * Fleet.SECOND;
      if (fleet.model.down.remove("n3") == null) {
        fleet.model.down.put("n3", fleet.model.now - 5 * Fleet.SECOND);
      }
      told += tell(fleet, "n1", 1).size();
    }
    assertThat(told).isBetween(150L, 156L);
    fleet.model.down.put("n3", fleet.model.now);
    fleet.model.now += 600 * Fleet.SECOND;
    tell(fleet, "n1", 1);
    assertThat(Sightings.toldBy(fleet.catalog().events()).silent()).containsExactly("n3");
  }

  @Test
  void manySilencesAtOnceTakeTenEvents() {
    List<Sightings.News> news =
        IntStream.range(0, 1000)
            .mapToObj(it -> new Sightings.News("node-silent", "n" + it + " went silent"))
            .toList();
    assertThat(Sightings.abridged(news)).hasSize(10).startsWith(news.getFirst());
    assertThat(Sightings.abridged(news).getLast().detail()).startsWith("991 more nodes");
    assertThat(Sightings.abridged(news.subList(0, 10))).isEqualTo(news.subList(0, 10));
  }

  @Test
  void aShardsNewLeaderIsTold() {
    Sightings told = new Sightings(Set.of(), Map.of("s1", "b", Catalog.GROUP, "a"));
    ClusterView view = Fleet.described(3, "a b c", "").model.view();
    List<Sightings.News> news = told.news(view, "a", 1);
    assertThat(news).containsExactly(new Sightings.News("leader", "a now leads s1"));
    assertThat(told.after(news).news(view, "a", 1)).isEmpty();
  }

  @Test
  void eachWarningHasTheSeverityOfItsRowInTheRunbook() throws IOException {
    List<String> runbook =
        Files.readAllLines(Path.of(System.getProperty("cellar.root"), "docs/runbook.md"));
    for (Severity severity : Severity.values()) {
      assertThat(
              runbook.stream()
                  .filter(line -> line.startsWith("| `" + severity.word() + "`:"))
                  .flatMap(row -> Pattern.compile("\\(#(.*?)\\)").matcher(row).results())
                  .map(link -> link.group(1)))
          .isNotEmpty()
          .allSatisfy(code -> assertThat(Severity.of(code)).as(code).isEqualTo(severity));
    }
  }

  private static ClusterReport status(String shards) {
    return StatusReport.of(Fleet.described(3, shards, "").model.view(), "a");
  }

  /** Logs what an orchestrator that knows only the events would. */
  private static List<String> tell(Fleet fleet, String self, long term) {
    if (!Sightings.mayTell(fleet.catalog().events(), fleet.model.now)) {
      return List.of();
    }
    List<Sightings.News> news =
        Sightings.toldBy(fleet.catalog().events()).news(fleet.model.view(), self, term);
    CatalogEditor edit = fleet.catalog().edit();
    news.forEach(it -> edit.log(fleet.model.now, it.kind(), it.detail()));
    fleet.model.catalog = edit.done();
    return news.stream().map(Sightings.News::detail).toList();
  }
}

package dev.cellar.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandsOnClusterTest {
  @AutoClose private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
  }

  private static CommandResult piped(String input, String command, String... more) {
    return CommandResult.cellarWithInput(
        input,
        Stream.of(command.split(" "), more, new String[] {"--url", cluster.url()})
            .flatMap(Stream::of)
            .toArray(String[]::new));
  }

  private static CommandResult run(String command, String... more) {
    return piped("", command, more);
  }

  private static JsonNode json(CommandResult result) {
    return Json.parse(result.out()).tree();
  }

  private static List<String> exported(String datastore) {
    return run("export " + datastore).ok().exportedCells();
  }

  @Test
  void aCellIsWrittenReadAndDeleted() {
    run("create cells --partitions 2").ok();
    String position = json(run("put cells r c {\"a\":1.10} --json").ok()).get("position").asText();
    assertThat(piped("\uFEFF{\"b\":2}\n", "patch cells r c --if-match " + position).ok().out())
        .startsWith("version 2, position ");
    assertThat(run("put cells r c 1 --if-match " + position).exitCode()).isEqualTo(1);
    assertThat(run("get cells r c").ok().out()).isEqualTo("{\"a\":1.10,\"b\":2}\n");
    assertThat(json(run("get cells r c --version 1 --json").ok()).get("position").asText())
        .isEqualTo(position);
    assertThat(run("scan cells r").ok().out().lines())
        .containsExactly(
            "ROW  COLUMN  VERSION  BODY", "r    c       2        {\"a\":1.10,\"b\":2}");

    run("delete cells r c").ok();
    assertThat(run("get cells r c"))
        .matches(r -> r.exitCode() == 1 && r.err().contains("not found"));
    assertThat(run("history cells r c").ok().out()).hasLineCount(4).contains("(deleted)");
    assertThat(json(run("history cells r c --json --limit 1").ok()).get("deleted").asBoolean())
        .isTrue();
    assertThat(run("scan cells --json").ok().out()).isEmpty();
  }

  @Test
  void aCellIsUpdatedInPlace() {
    run("create counters --partitions 1").ok();
    assertThat(
            run("update counters r c --incr n=0.10 --append tags=x --append tags=2 --return")
                .ok()
                .out())
        .isEqualTo("{\"n\":0.10,\"tags\":[\"x\",2]}\n");
    String remove = "[{\"op\":\"remove\",\"path\":\"/tags\"}]";
    assertThat(piped(remove, "update counters r c --return --json").ok().out())
        .endsWith(",\"body\":{\"n\":0.10}}\n");
    assertThat(run("update counters r c " + remove).exitCode()).isEqualTo(1);
    assertThat(run("update counters r c --incr n=x").exitCode()).isEqualTo(2);
    assertThat(run("delete counters r c --where {\"n\":1}").exitCode()).isEqualTo(1);
    run("put counters r d 1").ok();
    assertThat(run("scan counters r --descending --json --limit 1").ok().out())
        .contains("\"column\":\"d\"");
    run("delete counters r c --where {\"n\":0.1}").ok();
  }

  @Test
  void aTransactionIsRunFromAFileOrAPipe(@TempDir Path folder) throws IOException {
    run("create purses --partitions 2").ok();
    String steps =
        """
        [{"op":"put","datastore":"purses","row":"a","column":"c","body":{"n": 1.10}},
         {"op":"put","datastore":"purses","row":"b","column":"c","body":2,"ifAbsent":true},
         {"op":"get","datastore":"purses","row":"a","column":"c"}]
        """;
    Path file = Files.writeString(folder.resolve("steps"), "{\"operations\":" + steps + "}");
    assertThat(piped(steps, "transact --idempotency-key k").ok().out())
        .contains("purses b c  version 1", "{\"n\":1.10}", "Committed at 2");
    assertThat(
            json(run("transact --json --idempotency-key k " + file).ok())
                .path("repeated")
                .asBoolean())
        .isTrue();
    assertThat(piped(steps, "transact -"))
        .matches(r -> r.exitCode() == 1 && r.err().contains("operation 1"));
    assertThat(run("history purses a c --json").ok().out())
        .hasLineCount(1)
        .contains("{\"n\": 1.10}");

    for (String bad : List.of("", "[]", "{}", "[1]", "[{\"op\":\"put\"}]")) {
      assertThat(piped(bad, "transact"))
          .matches(r -> r.exitCode() == 1 && r.err().lines().count() == 1);
    }
    assertThat(run("transact " + folder).err()).contains("is a folder");
    assertThat(run("transact a b").exitCode()).isEqualTo(2);
  }

  @Test
  void cellsAreFoundCountedAndSummed() {
    run("create fares --partitions 2").ok();
    piped(
            "id,city,fare\na,Pune,1.25\nb,Pune,20.50\nc,Oslo,30\nd,Oslo,99\n",
            "import fares - --key id")
        .ok();
    assertThat(
            run("find fares fare>2 fare<=30 --select fare --order-by fare --descending")
                .ok()
                .out()
                .lines())
        .containsExactly(
            "ROW  COLUMN  VERSION  BODY",
            "c    BASE    1        {\"fare\":30}",
            "b    BASE    1        {\"fare\":20.50}");
    assertThat(run("count fares city!=Oslo --where {\"fare\":{\"gt\":2}}").ok().out())
        .isEqualTo("1\n");
    assertThat(run("count fares --json").ok().out()).isEqualTo("{\"count\":4}\n");
    assertThat(run("aggregate fares --group-by city --count --sum fare").ok().out().lines())
        .containsExactly(
            "city    count  sum(fare)", "\"Oslo\"  2      129", "\"Pune\"  2      21.75");
    assertThat(
            json(run("aggregate fares --max fare --json").ok())
                .at("/groups/0/values/max(fare)")
                .asInt())
        .isEqualTo(99);
    assertThat(run("count fares --where fare>2").exitCode()).isEqualTo(2);
    assertThat(run("count fares --where {\"fare\":{\"near\":2}}").err())
        .hasLineCount(1)
        .contains("near");
    assertThat(run("find fares city=Pune --explain").ok().out()).contains("every cell", "on city");
  }

  @Test
  void aFindSelectsWhatAnIndexIncludes() {
    run("create covered --partitions 1").ok();
    run("put covered r BASE {\"city\":\"Pune\",\"fare\":1.10,\"tip\":2}").ok();
    run("index create covered by-city city --include fare").ok();
    assertThat(run("find covered city=Pune --select fare --explain").ok().out())
        .contains("by-city alone");
    assertThat(run("find covered city=Pune --select fare --json").ok().out())
        .endsWith("\"body\":{\"fare\":1.10}}\n");
    try (CellarClient client = CellarClient.connect(cluster.url())) {
      assertThat(client.datastore("covered").index("by-city").included()).containsExactly("fare");
    }
  }

  @Test
  void dropAsksFirst() {
    run("create doomed --partitioning range --ttl 7d").ok();
    assertThat(run("drop doomed").exitCode()).isEqualTo(1);
    assertThat(piped("no\n", "drop doomed").exitCode()).isEqualTo(1);
    assertThat(run("list").ok().out()).containsPattern("doomed +range .* 7d");
    piped("y\n", "drop doomed").ok();
    assertThat(json(run("list --json").ok()).findValuesAsText("name")).doesNotContain("doomed");
    assertThat(run("drop doomed --yes").err()).hasLineCount(1).contains("doomed");
  }

  @Test
  void statusFailsWhileTheClusterIsUnhealthy() {
    assertThat(run("status").ok().out()).contains("is healthy", cluster.addresses().getFirst());
    cluster.settings("{\"replication\":3}");
    try {
      LocalCluster.eventually().until(() -> run("status").exitCode() == 1);
      assertThat(json(run("status --json")).get("healthy").asBoolean()).isFalse();
    } finally {
      cluster.settings("{\"replication\":1}");
      cluster.awaitHealthy(1);
    }
  }

  @Test
  void importingAgainNeverAddsReplacesOrRevivesUnlessAsked() {
    String csv = "id,n\nsame,1\nchanged,2\ndeleted,3\n";
    String command = "import again - --key id --json";
    assertThat(json(piped(csv, command).ok()).get("imported").asInt()).isEqualTo(3);
    run("put again changed BASE 20").ok();
    run("delete again deleted BASE").ok();
    run("put again foreign BASE 40").ok();
    List<String> before = exported("again");

    CommandResult second = piped(csv, command).ok();
    assertThat(second.out()).contains("\"imported\":0", "\"unchanged\":1", "\"newer\":2");
    assertThat(second.err())
        .contains(
            "line 3: the key \"changed\" exists with", "line 4: the key \"deleted\" was deleted");
    CommandResult third = piped(csv + "foreign,4\n", command);
    assertThat(third.exitCode()).isEqualTo(1);
    assertThat(third.out()).contains("\"differing\":1");
    assertThat(exported("again")).isEqualTo(before);

    assertThat(piped(csv + "foreign,4\n", command + " --overwrite").ok().out())
        .contains("\"overwritten\":3", "\"unchanged\":1");
    assertThat(piped(csv + "foreign,4\n", command + " --overwrite").ok().out())
        .contains("\"overwritten\":0", "\"unchanged\":4");
    assertThat(exported("again"))
        .map(line -> Json.parse(line).tree())
        .map(cell ->
            cell.get("row").asText() + " v" + cell.get("version") + " " + cell.at("/body/n"))
        .containsExactly("changed v3 2", "deleted v3 3", "foreign v2 4", "same v1 1");
  }

  @Test
  void aBrokenFileOrADryRunCreatesNothing() {
    assertThat(piped("id,n\n1,2\n3,\"4\n", "import none - --key id").exitCode()).isEqualTo(1);
    piped("id,n\n1,2\n", "import none - --key id --dry-run").ok();
    assertThat(run("list").ok().out()).doesNotContain("none");
  }

  @Test
  void anIndentedBodyIsOneLineOfAnExportAndUnchangedByItsImport() {
    run("create indented").ok();
    piped("{\r\n \"n\": 123456789012345678901234567890\n}\n", "put indented r c").ok();
    String export = run("export indented").ok().out();
    assertThat(export)
        .hasLineCount(1)
        .startsWith(
            "{\"row\":\"r\",\"column\":\"c\",\"version\":1,"
                + "\"body\":{ \"n\": 123456789012345678901234567890},\"export\":{");
    assertThat(piped(export, "import indented -").ok().out()).contains("1 unchanged");
  }

  @ParameterizedTest
  @CsvSource({
    "trips/nyc-taxi-zones.csv, LocationID, 260",
    "json/earthquakes.jsonl, id, 1707",
    "json/countries.json, cca3, 250"
  })
  void realFilesSurviveImportExportAndImport(String file, String key, int cells) {
    String path = Folders.sharedData(file).toString();
    run("import " + key + " --key " + key, path).ok();
    List<String> export = exported(key);
    assertThat(export)
        .hasSize(cells)
        .isEqualTo(
            run("import x --dry-run --key " + key, path).ok().out().lines().sorted().toList());
    piped(String.join("\n", export), "import " + key + "-copy -").ok();
    assertThat(exported(key + "-copy")).isEqualTo(export);
  }
}

package dev.cellar.cli.transfer.importing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.LocalCluster;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ExportAndImportTest {
  @AutoClose private static LocalCluster cluster;
  @AutoClose private static CellarClient client;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
    client = CellarClient.connect(cluster.url());
  }

  private static CommandResult piped(String input, String command) {
    return CommandResult.cellarWithInput(input, (command + " --url " + cluster.url()).split(" "));
  }

  /** Runs commands that must succeed, and gives the output of the last. */
  private static String run(String... commands) {
    return Stream.of(commands).map(command -> piped("", command).ok().out()).toList().getLast();
  }

  private static Cell cell(String datastore, String row) {
    return client.datastore(datastore).get(row, "c").orElseThrow();
  }

  @Test
  void aCopyHasTheSettingsAndLifetimes() {
    client.createDatastore(
        "carts",
        DatastoreOptions.NONE.shardKeyDelimiter("|").partitioning("range").keepVersions(3));
    run("put carts forever c 1", "put carts brief c 2 --ttl 2h");
    client.updateDatastore("carts", DatastoreOptions.NONE.ttl("30m"));
    String expired =
        "{\"row\":\"old\",\"column\":\"c\",\"body\":1,\"expires\":\"2020-01-01T00:00:00Z\"}";

    assertThat(piped(run("export carts") + expired, "import carts2 -").ok().out())
        .contains("2 imported, 1 expired");

    assertThat(client.describeDatastore("carts2"))
        .usingRecursiveComparison()
        .ignoringFields("name", "bytes")
        .isEqualTo(client.describeDatastore("carts"));
    assertThat(cell("carts2", "forever").expires()).isNull();
    assertThat(cell("carts2", "brief").expires())
        .isCloseTo(cell("carts", "brief").expires(), within(1, ChronoUnit.MINUTES));
  }

  @Test
  void aFailedOrCutExportCreatesNothing() {
    String export = run("create whole", "put whole a c 1", "put whole b c 2", "export whole");
    for (String input :
        List.of(piped("", "export missing").out(), export.lines().findFirst().orElseThrow())) {
      assertThat(piped(input, "import half -").exitCode()).isEqualTo(1);
    }
    assertThat(run("list")).doesNotContain("half");
  }

  @Test
  void anEditedExportLeavesCellsThatMovedOn() {
    run(
        "create edit",
        "put edit still c 1",
        "put edit moved c 1",
        "put edit deleted c 1",
        "put edit erased c 1");
    String edited = run("export edit").replace("\"body\":1", "\"body\":2");
    run("put edit moved c 7", "delete edit deleted c", "erase edit erased --yes");

    CommandResult result = piped(edited, "import edit - --overwrite");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.out()).contains("1 overwritten, 3 changed since the export");
    assertThat(result.err()).contains("\"moved\" has moved on to version 2");
    String unmarked = String.join("\n", new CommandResult(0, edited, "").exportedCells());
    assertThat(piped(unmarked, "import edit - --if-unchanged").out())
        .contains("1 unchanged, 3 changed since the export");
    assertThat(run("export edit --format csv").lines())
        .containsExactlyInAnyOrder(
            "\"row\",\"column\",\"body\"", "\"still\",\"c\",2", "\"moved\",\"c\",7");

    assertThat(piped(edited, "import edit - --overwrite --no-if-unchanged").ok().out())
        .contains("1 unchanged");
    assertThat(cell("edit", "moved").body().text()).isEqualTo("2");
  }

  @Test
  void anExportIsRecognisedWhenItsVersionsAreGone() {
    String old = run("create gone", "put gone r c 1", "export gone");
    run("erase gone r --yes", "put gone r c 2 --version 2"); // What a purge would leave.
    assertThat(piped(old, "import gone - --overwrite").out()).contains("1 changed since");
  }

  @Test
  void selectedFieldsDoNotReplaceWholeBodies() {
    String some = run("create some", "put some r c {\"a\":1,\"b\":2}", "export some --select a");
    assertThat(piped(some, "import some - --overwrite").err()).contains("--select");
    assertThat(piped(some, "import some - --if-unchanged").exitCode()).isEqualTo(1);
    assertThat(cell("some", "r").body().text()).contains("\"b\"");
  }

  @Test
  void anExportOfThePastOrOfANamesakeOverwrites() {
    run("create undo", "put undo r c 1");
    String past = run("export undo --as-of " + cell("undo", "r").time());
    String present = run("put undo r c 2", "export undo");
    assertThat(piped(past, "import undo - --overwrite").ok().out()).contains("1 overwritten");

    run("drop undo --yes", "create undo", "put undo r c 3");
    assertThat(piped(present, "import undo - --overwrite").ok().out()).contains("1 overwritten");
  }

  @Test
  void aDeletedLeaderlessCellStaysDeleted() {
    client.createDatastore("ring", DatastoreOptions.NONE.leaderless(1, 1, 1).partitions(2));
    String command = "import ring - --key id --column c";
    piped("id\na\nb\n", command).ok();
    run("delete ring a c");

    assertThat(piped("id\na\nb\nnew\n", command).ok().out())
        .contains("1 imported, 1 unchanged, 1 changed since");
    assertThat(client.datastore("ring").get("a", "c")).isEmpty();
    assertThat(piped(run("export ring"), "import ring2 -").ok().out()).contains("2 imported");
    assertThat(client.describeDatastore("ring2").leaderless()).isTrue();
  }

  @Test
  void aBatchThatIsSentAgainCountsAsImported() {
    run("create retry", "put retry before c 1");
    ImportTarget target = ImportTarget.open(client, "retry", "c", Optional.empty(), _ -> {});
    BatchStore store = new BatchStore(target, new Overwriting(false, false, null));
    List<ParsedRecord.Good> batch =
        IntStream.range(0, 50)
            .mapToObj(
                i -> new ParsedRecord.Good(i + 1, i == 0 ? "before" : "r" + i, "c", Json.from(1)))
            .toList();

    List<Verdict> lost = store.store(batch);

    assertThat(store.store(batch)).isEqualTo(lost);
    assertThat(lost)
        .map(Verdict::outcome)
        .startsWith(ImportOutcome.UNCHANGED)
        .containsOnlyOnce(ImportOutcome.UNCHANGED);
  }

  @Test
  void aFieldKeepsOneTypeAcrossFiles() {
    String digits = "id,zip\n1,10001\n";
    String text = "id,zip\n2,02134\n";
    piped(digits, "import numbers - --key id").ok();
    CommandResult refused = piped(text, "import numbers - --key id");
    assertThat(refused.exitCode()).isEqualTo(1);
    assertThat(refused.err()).contains("--type zip=text", "Nothing was imported");
    assertThat(run("export numbers")).hasLineCount(1);

    piped(text, "import texts - --key id").ok();
    assertThat(piped(digits, "import texts - --key id").ok().err())
        .contains("as it is in the datastore");
    assertThat(run("get texts 1 BASE")).contains("\"zip\":\"10001\"");
    assertThat(piped("id,ZIP\n3,x\n", "import texts - --key id").ok().err())
        .contains("beside the datastore's \"zip\"");
  }

  @Test
  void anExportTakesConditionsAndFields() {
    piped("id,city,fare\n1,Pune,7.50\n2,Pune,60\n3,Lima,70\n", "import rides - --key id --column c")
        .ok();
    assertThat(run("export rides city=Pune fare<50 --select fare,city --format csv").lines())
        .containsExactly("\"row\",\"column\",\"fare\",\"city\"", "\"1\",\"c\",7.50,\"Pune\"");
    assertThat(piped(run("export rides fare>50"), "import dear -").ok().out())
        .contains("2 imported");
  }
}

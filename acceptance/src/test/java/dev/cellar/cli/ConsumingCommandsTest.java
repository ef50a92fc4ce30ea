package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ConsumingCommandsTest {
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void tailStopsAtALimitAndGoesOnFromItsCursor() {
    fill("tailed");
    CommandResult first = cellar("tail tailed --from start --limit 1").ok();
    assertThat(rows(first)).containsExactly("good");
    String cursor = first.err().strip().replaceFirst(".* ", "");
    assertThat(rows(cellar("tail tailed --no-follow --cursor " + cursor).ok()))
        .containsExactly("bad", "fine");
    assertThat(cellar("tail tailed --from soon").err()).contains("start, now or an RFC 3339 time");
  }

  @Test
  void consumeParksWhatItsCommandRefusesAndGroupReplaysIt() {
    fill("piped");
    cellar("group create piped g --from start --max-attempts 1").ok();
    CommandResult missing = cellar("consume piped g -- no-such-program");
    assertThat(missing.exitCode()).isEqualTo(1);
    assertThat(missing.err()).contains("no-such-program");

    CommandResult run = cellar("consume piped g --until-idle -- grep -v \"bad\"").ok();
    assertThat(rows(run)).containsExactly("good", "fine");
    assertThat(cellar("group dead piped g").ok().out()).contains("bad", "grep exited with code 1");
    assertThat(cellar("group discard piped g --all").exitCode()).as("unconfirmed").isEqualTo(1);
    assertThat(cellar("group replay piped g --all").ok().out()).contains("Replayed 1");
    assertThat(cellar("group list piped --json").ok().out()).contains("\"lag\":1");
    assertThat(cellar("group pause piped g --from now").exitCode()).isEqualTo(2);
    cellar("group rewind piped g --from now --yes").ok();
    cellar("group delete piped g --yes").ok();
    assertThat(cellar("consume piped g").err()).contains("no group named 'g'");
  }

  @Test
  void aGroupFiltersAndShowsPreviousBodiesAndHearsOfAnErasedShardKey() {
    cluster.create("rated", "{\"partitions\":1,\"shardKeyDelimiter\":\"|\"}");
    cellar("put rated ann|1 BASE {\"fare\":1}").ok();
    cellar("put rated ann|1 BASE {\"fare\":9}").ok();
    String consume = "consume rated g --until-idle --from start --previous --where {\"fare\":9.0}";
    assertThat(cellar(consume).ok().out())
        .hasLineCount(1)
        .contains("\"op\":\"update\"", "\"body\":{\"fare\":9},\"previous\":{\"fare\":1}}");
    assertThat(cellar("tail rated --from start --no-follow --previous").ok().out())
        .contains("\"op\":\"insert\"", "\"previous\":{\"fare\":1}");

    assertThat(cellar("erase rated ann --shard-key --yes").ok().out()).contains("3 versions");
    assertThat(cellar(consume).ok().out())
        .contains("\"op\":\"delete\"", "\"previousUnavailable\":true")
        .doesNotContain("fare");
    assertThat(cellar("group show rated g --json").ok().out())
        .contains("\"previous\":true", "fare");
  }

  @Test
  void queueSendsOnceAndConsumesInOrder() {
    cellar("queue create jobs").ok();
    cellar("queue send jobs 1.50 --id one").ok();
    assertThat(cellar("queue send jobs 1.50 --id one").ok().out()).contains("sent earlier");
    cellar("queue send jobs [2]").ok();
    assertThat(cellar("queue show jobs --json").ok().out()).contains("\"depth\":2");
    assertThat(cellar("queue consume jobs --until-idle").ok().out().lines())
        .extracting(line -> line.replaceFirst(".*\"body\":", ""))
        .containsExactly("1.50}", "[2]}");
    cellar("queue delete jobs --yes").ok();
    assertThat(cellar("queue list").ok().out()).doesNotContain("jobs");
  }

  @Test
  void queueDelaysErasesAndCanBeUnordered() {
    assertThat(cellar("queue create later --unordered --json").ok().out())
        .contains("\"ordered\":false");
    cellar("queue send later 1 --key ann --delay 30d").ok();
    assertThat(cellar("queue show later --json").ok().out()).contains("\"delayed\":1");
    assertThat(cellar("queue send later 1 --delay soon").err()).contains("--delay").hasLineCount(1);
    assertThat(cellar("queue erase later ann --yes").ok().out())
        .isEqualTo("Erased all messages of the key 'ann'\n");
    assertThat(cellar("queue erase later ann --yes").ok().out()).startsWith("Found no messages");
    assertThat(cellar("queue show later").ok().out()).containsPattern("DELAYED\\n.* 0\\n");
  }

  @Test
  void consumeSaysThatItsSourceIsPausedAndGoesOnOnceItIsResumed() {
    fill("halted");
    cellar("group create halted g --from start").ok();
    cellar("queue create stopped --partitions 1").ok();
    cellar("queue send stopped 1").ok();
    consumePaused("consume halted g", "group %s halted g", "g");
    consumePaused("queue consume stopped", "queue %s stopped", "stopped");
  }

  private static void consumePaused(String consume, String manage, String name) {
    cellar(manage.replace("%s", "pause")).ok();
    ByteArrayOutputStream both = new ByteArrayOutputStream();
    PrintStream to = new PrintStream(both, true, UTF_8);
    String[] words = words(consume + " --until-idle");
    CompletableFuture<Integer> exit =
        CompletableFuture.supplyAsync(
            () -> Main.run(words, InputStream.nullInputStream(), to, to),
            Thread::startVirtualThread);
    Cluster.eventually().until(() -> both.size() > 0);
    cellar(manage.replace("%s", "resume")).ok();
    assertThat(exit.join()).isZero();
    assertThat(both.toString(UTF_8))
        .startsWith(name + " is paused")
        .containsOnlyOnce("paused")
        .contains("\"body\":");
  }

  private static void fill(String datastore) {
    cluster.create(datastore, "{\"partitions\":1}");
    for (String row : List.of("good", "bad", "fine")) {
      cluster.http().put(Http.cell(datastore, row, "BASE"), "{\n}").ok();
    }
  }

  private static List<String> rows(CommandResult result) {
    return result.out().lines().map(line -> Http.parse(line).get("row").asText()).toList();
  }

  private static CommandResult cellar(String line) {
    return CommandResult.cellar(words(line));
  }

  private static String[] words(String line) {
    List<String> words = new ArrayList<>(List.of(line.split(" ", -1)));
    words.add(1, "--url=" + cluster.url());
    return words.toArray(String[]::new);
  }
}

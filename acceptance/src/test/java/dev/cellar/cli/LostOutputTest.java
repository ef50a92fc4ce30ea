package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.ProcessCluster;
import java.io.ByteArrayOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Commands whose output is cut off: by a full disk, a closed pipe or a signal. */
class LostOutputTest {
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
    cluster.create("trips", "{\"partitions\":1}");
    cluster.http().put(Http.cell("trips", "first", "c"), "1").ok();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void aMessageWhoseOutputIsLostStaysInItsQueueWithNoAttemptCounted() throws IOException {
    cluster.http().put("/v1/queues/jobs", "{\"partitions\":1,\"maxAttempts\":1}").ok();
    List.of("1", "2").forEach(it -> cluster.http().post("/v1/queues/jobs/messages", it).ok());

    for (String command : List.of("", " -- cat")) {
      CommandResult full = cellar("queue consume jobs --until-idle" + command, fullDisk());
      assertThat(full.exitCode()).isEqualTo(1);
      assertThat(full.err()).hasLineCount(1).contains("cannot write to standard output");
      assertThat(cellar("queue consume jobs --until-idle" + command, closedPipe()))
          .isEqualTo(new CommandResult(141, "", ""));
    }

    ByteArrayOutputStream out = new ByteArrayOutputStream();
    cellar("queue consume jobs --until-idle -- cat", out).ok();
    assertThat(out.toString(UTF_8).lines())
        .map(line -> Http.parse(line).path("body").asInt())
        .containsExactly(1, 2);
  }

  @Test
  void aClosedPipeEndsAReadQuietlyAndAFullDiskDoesNot() throws IOException {
    for (String line : List.of("export trips", "tail trips --from start", "put --help")) {
      assertThat(cellar(line, closedPipe())).isEqualTo(new CommandResult(141, "", ""));
      CommandResult full = cellar(line, fullDisk());
      assertThat(full.exitCode()).isEqualTo(1);
      assertThat(full.err()).hasLineCount(1).contains("cannot write to standard output");
    }
  }

  @Test
  void aWriteWhoseReportIsLostDoesNotPassForOneThatFailed() throws IOException {
    cluster.create("bills", "{\"partitions\":1}");
    cluster.http().put("/v1/queues/mail", "{\"partitions\":1}").ok();

    for (CommandResult result :
        List.of(cellar("put bills r c 1", fullDisk()), cellar("queue send mail 1", closedPipe()))) {
      assertThat(result.exitCode()).isEqualTo(3);
      assertThat(result.err()).contains("the change was made");
    }
    cluster.http().get(Http.cell("bills", "r", "c")).ok();
  }

  @Test
  void norDoesAChangeToDatastoresIndexesOrSettings() throws IOException {
    for (String line :
        List.of(
            "create fares --partitions 1",
            "index create fares by-city city --no-wait",
            "index drop fares by-city --yes",
            "config set deadAfter 6m")) {
      CommandResult result = cellar(line, fullDisk());
      assertThat(result.err()).as(line).contains("the change was made");
      assertThat(result.exitCode()).as(line).isEqualTo(3);
    }
    assertThat(cellar("config get", fullDisk()).exitCode()).isEqualTo(1);
  }

  @Test
  void aDiscardThatStopsHalfwaySaysHowFarItCame() {
    cluster.http().put("/v1/queues/bad", "{\"partitions\":1,\"maxAttempts\":1}").ok();
    cluster.http().post("/v1/queues/bad/messages", "1").ok();
    ByteArrayOutputStream dead = new ByteArrayOutputStream();
    cellar("queue consume bad --until-idle -- false", OutputStream.nullOutputStream()).ok();
    cellar("queue dead bad --json", dead).ok();
    String id = Http.parse(dead.toString(UTF_8)).path("id").asText();

    CommandResult result = cellar("queue discard bad --yes " + id + " " + id, dead);

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.err()).contains("discarded the first 1 of 2");
  }

  @Test
  void tailPrintsItsCursorAtASignal(@TempDir Path home) {
    cluster.create("events", "{\"partitions\":1}");
    cluster.http().put(Http.cell("events", "before", "c"), "1").ok();
    ChildProcess tail =
        ProcessCluster.cellar(List.of(), words("tail events --from start"), home.resolve("log"));
    try {
      Cluster.eventually().until(() -> tail.log().contains("\"before\""));
      tail.signal("TERM");
      assertThat(tail.awaitExit(Duration.ofMinutes(1))).isEqualTo(143);
    } finally {
      tail.kill();
    }
    cluster.http().put(Http.cell("events", "after", "c"), "1").ok();

    assertThat(tail.log()).contains("To go on: --cursor ");
    String cursor = tail.log().strip().replaceFirst("(?s).* ", "");
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    cellar("tail events --no-follow --cursor " + cursor, out).ok();
    assertThat(out.toString(UTF_8)).hasLineCount(1).contains("\"after\"");
  }

  private static OutputStream fullDisk() throws IOException {
    return new FileOutputStream("/dev/full");
  }

  private static OutputStream closedPipe() throws IOException {
    Pipe pipe = Pipe.open();
    pipe.source().close();
    return Channels.newOutputStream(pipe.sink());
  }

  private static List<String> words(String line) {
    List<String> words = new ArrayList<>(List.of(line.split(" ", -1)));
    words.add(line.startsWith("index ") ? 2 : 1, "--url=" + cluster.url());
    return words;
  }

  private static CommandResult cellar(String line, OutputStream to) {
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    try (PrintStream out = new StandardOutput(to)) {
      String[] words = words(line).toArray(String[]::new);
      int code =
          Main.run(words, InputStream.nullInputStream(), out, new PrintStream(err, true, UTF_8));
      return new CommandResult(code, "", err.toString(UTF_8));
    }
  }
}

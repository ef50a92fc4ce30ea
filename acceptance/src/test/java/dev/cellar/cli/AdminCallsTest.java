package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.Limits;
import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ClusterAdmin;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.LocalCluster;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The client's admin calls, and the commands on top of them. */
class AdminCallsTest {
  @AutoClose private static LocalCluster cluster;
  @AutoClose private static CellarClient client;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
    client = CellarClient.connect(cluster.url());
    client.createDatastore("d", DatastoreOptions.NONE.partitions(2));
    client.admin().changeSettings(Map.of("moveWindow", "off"));
  }

  @Test
  void eachRecordHoldsItsWholeReply() {
    assertWhole(ClusterAdmin::status);
    assertWhole(ClusterAdmin::plan);
    assertWhole(admin -> admin.forecast(2, null, null));
    assertWhole(ClusterAdmin::reserve);
    assertWhole(ClusterAdmin::settings);
    assertWhole(admin -> admin.beginMaintenance("n1", "1m"));
    assertWhole(admin -> admin.endMaintenance("n1"));
    assertWhole(admin -> admin.drainNode("n1", false));
    assertWhole(admin -> admin.split("d", null, "row"));
    assertWhole(admin -> admin.pin("d", "key", "s1"));
    assertWhole(admin -> admin.unpin("d", "key"));
  }

  @Test
  void eventsComeNewestFirstAcrossPages() {
    client.admin().changeSettings(Map.of("deadAfter", "6m"));
    client.admin().changeSettings(Map.of("deadAfter", "7m"));
    assertThat(client.admin().events(1).stream().map(ClusterEvent::number).toList())
        .hasSizeGreaterThan(1)
        .doesNotHaveDuplicates()
        .isSortedAccordingTo(Comparator.reverseOrder());
  }

  @Test
  void aForecastNeedsAChangeToImagine() {
    assertThatThrownBy(() -> client.admin().forecast(null, null, null))
        .isInstanceOf(InvalidRequestException.class);
  }

  @ParameterizedTest
  @CsvSource({"reserve, /v1/reserve", "config get, /v1/settings", "token list, /v1/tokens"})
  void jsonIsTheNodesOwnReply(String command, String path) {
    assertThat(run(command + " --json")).isEqualTo(client.call("GET", path, null) + "\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          config get replication         | 1
          config get failureRate         | 0.05
          config get moveWindow          | off
          config get moveWindow --json   | null
          config get moveRate --json     | "32MiB/s"
          maintenance n1 --end           | n1 is not in maintenance
          drain s1 --cancel              | s1 stays
          pin d other s1                 | other is pinned to s1
          finalize-upgrade               | The cluster is at feature level 1 already.
          finalize-upgrade --json        | {"level":1}
          """)
  void printsOneLine(String command, String line) {
    assertThat(run(command)).isEqualTo(line + "\n");
  }

  @Test
  void statusShowsVersionsAndLevels() {
    String version = client.admin().status().nodes().getFirst().version();
    assertThat(run("status"))
        .contains("Feature level: 1\n")
        .containsPattern("VERSION +LEVELS\nn1 .* " + version + " +1\n");
  }

  /** Loading the server's classes would slow every start. */
  @Test
  void everydayCommandsRunWithoutTheServersClasses() throws Exception {
    ClassLoader libraries =
        new ClassLoader(getClass().getClassLoader()) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("dev.cellar.")) {
              throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
          }
        };
    URL[] modules =
        Stream.of(Limits.class, CellarClient.class, Main.class)
            .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
            .toArray(URL[]::new);
    try (URLClassLoader loader = new URLClassLoader(modules, libraries)) {
      Method main =
          loader
              .loadClass(Main.class.getName())
              .getMethod(
                  "run", String[].class, InputStream.class, PrintStream.class, PrintStream.class);
      String commands =
          "create e,put e r c {},patch e r c {},get e r c,history e r c,scan e,export e,"
              + "tail e --from start --no-follow,index list e,group list e,queue list,delete e r c,list,drop e --yes,status,plan,events,config get";
      for (String command : commands.split(",", -1)) {
        PrintStream out = new PrintStream(OutputStream.nullOutputStream(), true, UTF_8);
        assertThat(
                main.invoke(null, words(command), InputStream.nullInputStream(), out, System.err))
            .as(command)
            .isEqualTo(0);
      }
    }
  }

  private static void assertWhole(Function<ClusterAdmin, Object> call) {
    AtomicReference<Json> reply = new AtomicReference<>();
    Object result = call.apply(client.admin().onReply(reply::set));
    assertThat(Json.from(result).tree()).isEqualTo(reply.get().tree());
  }

  private static String run(String command) {
    return CommandResult.cellarWithInput("", words(command)).ok().out();
  }

  private static String[] words(String command) {
    return (command + " --url " + cluster.url()).split(" ", -1);
  }
}

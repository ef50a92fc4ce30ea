package dev.cellar.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the commands in the README and the guides. CONTRIBUTING.md has the convention. */
class DocsTest {
  private static final Path ROOT = Path.of(System.getProperty("cellar.root"));
  private static final String DEFAULT_ADDRESS = "127.0.0.1:7070";
  private static final Set<String> SHOWN_ONLY = Set.of("sh not-run", "console");
  private static final Pattern BLOCK =
      Pattern.compile("^( *)```([^\n]*)\n(.*?)^\\1```$", Pattern.MULTILINE | Pattern.DOTALL);
  private static final Pattern CALL =
      Pattern.compile("(?m)^(?:\\$ |sudo (?:-u \\w+ )?)?(?:\\S*/)?cellar (.*)$");
  private static final Pattern WORD = Pattern.compile("(?:'[^']*'|\"[^\"]*\"|[^\\s'\"])+");
  private static final Pattern LOCAL = Pattern.compile("(?:127\\.0\\.0\\.1|localhost):(70\\d\\d)");

  /** The exit trap ends what a page left running in the background. */
  private static final String PRELUDE =
      """
      set -ex -o pipefail
      trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
      """;

  private record Block(String kind, String text) {}

  static List<String> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(Stream.of(ROOT.resolve("README.md")), docs.sorted())
          .filter(file -> file.toString().endsWith(".md"))
          .map(file -> ROOT.relativize(file).toString())
          .toList();
    }
  }

  static Stream<String> pagesThatRun() throws IOException {
    return pages().stream().filter(page -> !script(page).isEmpty());
  }

  @ParameterizedTest
  @MethodSource("pagesThatRun")
  void itsCommandsSucceed(String page) throws IOException {
    String script = script(page);
    boolean servesItself = calls(script).anyMatch(DocsTest::servesAtTheDefault);
    String address = Ports.address();
    Map<String, String> addresses = new HashMap<>(Map.of("7070", address));
    String moved =
        LOCAL
            .matcher(script)
            .replaceAll(it -> addresses.computeIfAbsent(it.group(1), _ -> Ports.address()));
    Path home = Folders.temporary("page");
    try (var _ =
        servesItself ? null : CellarNode.start(NodeOptions.of(home.resolve("node"), address))) {
      Path folder = Files.createDirectory(home.resolve("work"));
      writeLauncher(folder.resolve("cellar"), address);
      ProcessBuilder shell = new ProcessBuilder("bash", "-c", PRELUDE + moved);
      shell.directory(folder.toFile()).redirectInput(Path.of("/dev/null").toFile());
      shell.environment().keySet().removeIf(name -> name.startsWith("CELLAR_"));
      shell.environment().put("CELLAR_URL", address);
      shell.environment().merge("PATH", folder + ":", (path, ours) -> ours + path);
      ChildProcess run = ChildProcess.start(shell, home.resolve("log"));
      assertThat(run.awaitExit(Duration.ofMinutes(3))).as(run::logTail).isZero();
    }
  }

  @ParameterizedTest
  @MethodSource("pages")
  void whatIsOnlyShownUsesRealOptions(String page) {
    for (Block block : blocks(page)) {
      if (SHOWN_ONLY.contains(block.kind)) {
        calls(block.text).forEach(DocsTest::parse);
      } else if (!block.kind.equals("sh") && !block.kind.equals("text")) {
        assertThat(calls(block.text)).as("commands in a block fenced '%s'", block.kind).isEmpty();
      }
    }
  }

  @Test
  void theUnitAndTheComposeFileUseRealOptions() throws IOException {
    String settings = Files.readString(ROOT.resolve("packaging/systemd/cellar.env"));
    String compose = Files.readString(ROOT.resolve("packaging/docker/compose.yaml"));
    Stream<String> lines =
        Stream.concat(
            Stream.of("serve " + settings.split("\"", 3)[1].replace("\\\n", "")),
            Pattern.compile("(serve|init) --data.*\n.*")
                .matcher(compose)
                .results()
                .map(MatchResult::group));
    assertThat(lines.map(DocsTest::words)).hasSize(5).allSatisfy(DocsTest::parse);
  }

  private static boolean servesAtTheDefault(List<String> call) {
    return call.getFirst().equals("serve")
        && (!call.contains("--listen") || call.contains(DEFAULT_ADDRESS));
  }

  private static void parse(List<String> call) {
    assertThatCode(() -> Main.everyCommand().parseArgs(call.toArray(String[]::new)))
        .as("cellar %s", call)
        .doesNotThrowAnyException();
  }

  /** A {@code cellar} that runs this build, and serves on the page's port by default. */
  private static void writeLauncher(Path file, String address) throws IOException {
    String cellar =
        ProcessCluster.cellar(List.of(), Folders.temporary("java")).stream()
            .map(it -> "'" + it.replace("'", "'\\''") + "'")
            .collect(joining(" "));
    Files.writeString(
        file,
        """
        #!/usr/bin/env bash
        if [[ $1 =~ ^(serve|init)$ && $* != *--listen* ]]; then set -- "$@" --listen %s; fi
        exec %s "$@"
        """
            .formatted(address, cellar));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
  }

  private static String script(String page) {
    return blocks(page).stream()
        .filter(it -> it.kind.equals("sh"))
        .map(Block::text)
        .collect(joining());
  }

  private static List<Block> blocks(String page) {
    try {
      return BLOCK
          .matcher(Files.readString(ROOT.resolve(page)))
          .results()
          .map(it ->
              new Block(it.group(2).strip(), it.group(3).replaceAll("(?m)^" + it.group(1), "")))
          .toList();
    } catch (IOException e) {
      throw new AssertionError(page, e);
    }
  }

  private static Stream<List<String>> calls(String text) {
    return CALL.matcher(text.replace("\\\n", " ")).results().map(it -> words(it.group(1)));
  }

  /** The arguments, up to a comment, a pipe or a redirection. */
  private static List<String> words(String line) {
    return WORD.matcher(line)
        .results()
        .map(MatchResult::group)
        .takeWhile(word -> !word.matches("([#|&;<>]|2>).*"))
        .map(word -> word.replaceAll("^['\"]|['\"]$", ""))
        .toList();
  }
}

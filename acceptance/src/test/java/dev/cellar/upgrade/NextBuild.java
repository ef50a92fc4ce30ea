package dev.cellar.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.level.Build;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/**
 * A made-up next release, compiled from a patched copy of the server's source. Its one feature,
 * {@code POST /v1/mottoes}, sends a new message and puts a new field in the catalog.
 */
final class NextBuild {
  static final String VERSION = "99.0.0";
  static final int LEVEL = Build.CURRENT.highestLevel() + 1;

  private final Path folder = Folders.temporary("next-build");
  private final List<String> sources = new ArrayList<>();

  private NextBuild() {}

  /** Returns a jar to put first on a node's class path. */
  static Path compile() throws IOException {
    NextBuild next = new NextBuild();
    // It is unchanged, but takes its version from the jar that holds it.
    next.patch("level/Build");
    next.patch(
        "level/Feature",
        "public enum Feature {",
        "public enum Feature { MOTTOES(%d, \"a motto\"),".formatted(LEVEL));
    next.patch(
        "catalog/Event",
        "String detail) {",
        """
        String detail, String motto) {
          public Event(long number, long time, String kind, String detail) {
            this(number, time, kind, detail, kind.equals("motto") ? detail : null);
          }
        """);
    next.patch(
        "upgrade/LevelRoutes",
        "public static void serve(Orchestrator leader) {",
        """
        @JsonTypeName("AddMotto")
        record AddMotto(String text) implements Message<Catalog> {}

        private Response addMotto(Request request) {
          directory.catalog().require(dev.cellar.level.Feature.MOTTOES);
          AddMotto add = new AddMotto(request.body().text());
          Catalog changed = directory.callLeader(Catalog.GROUP, add, ShardRouter.deadline());
          return Response.json(JsonFields.MAPPER.valueToTree(changed.events().getLast()).path("motto"));
        }

        public static void serve(Orchestrator leader) {
          leader.serve(AddMotto.class, it ->
              leader.update(view -> view.catalog().edit().log(view.now(), "motto", it.text).done()));
        """,
        "return List.of(",
        "return List.of(Route.of(\"POST /v1/mottoes\", Route.Access.ADMIN, this::addMotto), ");
    return next.pack();
  }

  /** Copies a source file. The edits are pairs of a text that occurs once and its replacement. */
  private void patch(String name, String... edits) throws IOException {
    Path file = Folders.project().resolve("server/src/main/java/dev/cellar/" + name + ".java");
    String source = Files.readString(file);
    for (int i = 0; i < edits.length; i += 2) {
      assertThat(source).containsOnlyOnce(edits[i]);
      source = source.replace(edits[i], edits[i + 1]);
    }
    sources.add(Files.writeString(folder.resolve(file.getFileName()), source).toString());
  }

  private Path pack() throws IOException {
    String classes = folder.resolve("classes").toString();
    List<String> javac = new ArrayList<>(sources);
    javac.addAll(
        List.of("-proc:none", "-cp", System.getProperty("java.class.path"), "-d", classes));
    run("javac", javac);
    Path manifest =
        Files.writeString(folder.resolve("manifest"), "Implementation-Version: " + VERSION + "\n");
    Path jar = folder.resolve("next.jar");
    run("jar", List.of("cfm", jar.toString(), manifest.toString(), "-C", classes, "."));
    return jar;
  }

  private static void run(String tool, List<String> arguments) {
    ToolProvider program = ToolProvider.findFirst(tool).orElseThrow();
    assertThat(program.run(System.out, System.err, arguments.toArray(String[]::new)))
        .as("the exit code of " + tool)
        .isZero();
  }
}

package dev.cellar.junit;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds a Java that can run the server, which the tests' own may be too old for. */
final class ServerJava {
  private static final int VERSION = 25;
  private static final String VARIABLE = "CELLAR_JAVA_HOME";
  private static final Pattern RELEASE = Pattern.compile("JAVA_VERSION=\"([0-9]{1,4})");

  private ServerJava() {}

  /** The program {@code java}. */
  static Path find() {
    Path own = Path.of(System.getProperty("java.home"));
    String user = System.getProperty("user.home");
    return find(
        System.getenv(),
        own,
        List.of(
            own.resolveSibling(""),
            Path.of("/usr/lib/jvm"),
            Path.of("/usr/java"),
            Path.of("/opt/java"),
            Path.of("/Library/Java/JavaVirtualMachines"),
            Path.of(user, "Library/Java/JavaVirtualMachines"),
            Path.of(user, ".sdkman/candidates/java"),
            Path.of(user, ".jdks"),
            Path.of(user, ".gradle/jdks")));
  }

  /** {@code folders} hold installations of Java. */
  static Path find(Map<String, String> environment, Path own, List<Path> folders) {
    String named = environment.getOrDefault(VARIABLE, "");
    if (!named.isEmpty()) {
      return program(Path.of(named))
          .orElseThrow(() ->
              new IllegalStateException(
                  "%s is %s, which has no Java %s or later".formatted(VARIABLE, named, VERSION)));
    }
    // GitHub's runners name theirs JAVA_HOME_25_X64 and the like.
    Stream<Path> variables =
        environment.entrySet().stream()
            .filter(it -> it.getKey().startsWith("JAVA_HOME"))
            .map(it -> Path.of(it.getValue()));
    return Stream.concat(
            Stream.concat(Stream.of(own), variables), folders.stream().flatMap(ServerJava::homesIn))
        .flatMap(home -> program(home).stream())
        .findFirst()
        .orElseThrow(() ->
            new IllegalStateException(
                "Cellar's server needs Java %s beside your own; install it, and point %s at it"
                    .formatted(VERSION, VARIABLE)));
  }

  private static Stream<Path> homesIn(Path folder) {
    File[] entries = folder.toFile().listFiles();
    return entries == null
        ? Stream.empty()
        : Stream.of(entries)
            .sorted()
            .map(File::toPath)
            .flatMap(it -> Stream.of(it, it.resolve("Contents/Home")));
  }

  private static Optional<Path> program(Path home) {
    return version(home) < VERSION
        ? Optional.empty()
        : Stream.of("bin/java", "bin/java.exe")
            .map(home::resolve)
            .filter(Files::isExecutable)
            .findFirst();
  }

  /** 0 where the folder holds no Java. */
  private static int version(Path home) {
    try {
      Matcher release = RELEASE.matcher(Files.readString(home.resolve("release")));
      return release.find() ? Integer.parseInt(release.group(1)) : 0;
    } catch (IOException e) {
      return 0;
    }
  }
}

package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cli.WarmUp;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets the JVMs that tests start map their classes from an archive, as the launcher's do. That
 * saves a third of a node's start. The forks of one build share it, in the folder that the property
 * {@code cellar.classArchive} names; without that, there is none.
 */
public final class ClassArchive {
  private static final String CLASS_PATH = System.getProperty("java.class.path");
  private static @Nullable List<String> flags;

  private ClassArchive() {}

  /** The flags that give a JVM this one's classes. They end with the class path. */
  public static synchronized List<String> flags() {
    if (flags == null) {
      String folder = System.getProperty("cellar.classArchive");
      try {
        flags = folder == null ? List.of("-cp", CLASS_PATH) : prepare(Path.of(folder));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return flags;
  }

  private static List<String> prepare(Path folder) throws IOException {
    Files.createDirectories(folder);
    List<Path> entries = Stream.of(CLASS_PATH.split(File.pathSeparator)).map(Path::of).toList();
    List<String> jars = new ArrayList<>();
    for (Path entry : entries) {
      jars.add(
          (Files.isDirectory(entry) ? folder.resolve(jars.size() + ".jar") : entry).toString());
    }
    String classPath = String.join(File.pathSeparator, jars);
    Path archive = folder.resolve("classes.jsa");
    Path madeFrom = folder.resolve("made-from");
    try (FileChannel lock =
            FileChannel.open(
                folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        var _ = lock.lock()) {
      String sources = describe(entries);
      if (!Files.exists(madeFrom) || !Files.readString(madeFrom).equals(sources)) {
        Files.deleteIfExists(madeFrom);
        for (int i = 0; i < entries.size(); i++) {
          if (Files.isDirectory(entries.get(i))) {
            pack(entries.get(i), jars.get(i));
          }
        }
        rehearse(classPath, archive);
        Files.writeString(madeFrom, sources);
      }
    }
    return List.of("-XX:SharedArchiveFile=" + archive, "-cp", classPath);
  }

  /** Changes whenever the JDK or a class does. */
  private static String describe(List<Path> entries) throws IOException {
    StringBuilder text = new StringBuilder(Runtime.version().toString());
    for (Path entry : entries.stream().filter(Files::exists).toList()) {
      try (Stream<Path> files = Files.walk(entry)) {
        files
            .sorted()
            .forEach(file -> text.append("\n" + file + " " + file.toFile().lastModified()));
      }
    }
    return text.toString();
  }

  /** An archive can be made only from jars. */
  private static void pack(Path classes, String jar) {
    ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
    assertThat(tool.run(System.out, System.err, "c0f", jar, "-C", classes.toString(), "."))
        .isZero();
  }

  private static void rehearse(String classPath, Path archive) {
    List<String> command =
        ProcessCluster.java(
            List.of("-Xmx1g", "-XX:ArchiveClassesAtExit=" + archive),
            Folders.temporary("rehearsal"));
    command.addAll(List.of("-cp", classPath, WarmUp.class.getName()));
    assertThat(ChildProcess.run(command)).as("a command's failure").doesNotContain("cellar: ");
  }
}

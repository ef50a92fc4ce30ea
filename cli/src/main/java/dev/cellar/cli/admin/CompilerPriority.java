package dev.cellar.cli.admin;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * Has the JVM's optimising compiler give way to requests. For a node's first minutes under load it
 * would otherwise take a whole core, and the JVM's own flag would slow the quick compiler too.
 */
final class CompilerPriority {
  private static final Path THREADS = Path.of("/proc/self/task");
  private static final int NICENESS = 19;

  private CompilerPriority() {}

  /** Does nothing but on Linux. */
  static void lower() {
    try (Stream<Path> threads = Files.list(THREADS)) {
      List<Path> compilers = threads.filter(CompilerPriority::optimises).toList();
      for (Path thread : compilers) {
        Linker linker = Linker.nativeLinker();
        linker
            .downcallHandle(
                linker.defaultLookup().findOrThrow("setpriority"),
                FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT))
            .invoke(0, Integer.parseInt(thread.getFileName().toString()), NICENESS);
      }
    } catch (Throwable e) {
      LoggerFactory.getLogger(CompilerPriority.class).debug("the compiler keeps its priority", e);
    }
  }

  private static boolean optimises(Path thread) {
    try {
      return Files.readString(thread.resolve("comm")).startsWith("C2 Compiler");
    } catch (IOException _) {
      return false; // The thread has ended.
    }
  }
}

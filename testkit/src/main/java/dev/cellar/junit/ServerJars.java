package dev.cellar.junit;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * The server's jars. They travel inside the kit's own jar, where they cannot clash with the
 * libraries of the program under test.
 */
final class ServerJars {
  private static final String PLACE = "META-INF/cellar-server/";

  private ServerJars() {}

  /** Copies them to a folder, and returns their class path. */
  static String unpack(Path folder) throws IOException {
    URL own = Objects.requireNonNull(ServerJars.class.getResource("ServerJars.class"));
    if (!(own.openConnection() instanceof JarURLConnection connection)) {
      // In Cellar's own build the kit is not packed yet, and the server is on the class path.
      return System.getProperty("java.class.path");
    }
    connection.setUseCaches(false);
    List<String> paths = new ArrayList<>();
    try (JarFile kit = connection.getJarFile()) {
      for (JarEntry entry : jarsIn(kit)) {
        Path copy = folder.resolve(paths.size() + ".jar");
        try (InputStream content = kit.getInputStream(entry)) {
          Files.copy(content, copy);
        }
        paths.add(copy.toString());
      }
    }
    return String.join(File.pathSeparator, paths);
  }

  /** Cellar's own come first, since they replace some classes of Apache Ratis. */
  private static List<JarEntry> jarsIn(JarFile kit) {
    return kit.stream()
        .filter(entry -> entry.getName().startsWith(PLACE) && !entry.isDirectory())
        .sorted(Comparator.comparing(entry -> !entry.getName().startsWith(PLACE + "cellar-")))
        .toList();
  }
}

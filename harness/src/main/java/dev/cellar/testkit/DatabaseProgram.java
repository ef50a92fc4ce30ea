package dev.cellar.testkit;

import dev.cellar.testkit.DatabaseServer.Engine;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** An installed database server: how to find it, initialise its data and run it. */
record DatabaseProgram(Engine engine, Path path, String version) {
  /** The first server of each engine on the PATH. MariaDB also goes by the name mysqld. */
  static Map<Engine, DatabaseProgram> findAll() {
    Map<Engine, DatabaseProgram> found = new EnumMap<>(Engine.class);
    for (String folder : System.getenv("PATH").split(File.pathSeparator, -1)) {
      for (String name : List.of("mariadbd", "mysqld")) {
        Path path = Path.of(folder, name).toAbsolutePath();
        if (Files.isExecutable(path)) {
          String version = ChildProcess.run(List.of(path.toString(), "--version"));
          Engine engine = version.contains("MariaDB") ? Engine.MARIADB : Engine.MYSQL;
          found.putIfAbsent(engine, new DatabaseProgram(engine, path, version));
        }
      }
    }
    return found;
  }

  /** A freshly initialised data folder to copy. It is kept with the build's output. */
  synchronized Path template() {
    Path templates = Folders.project().resolve("target/database-templates");
    Path template = templates.resolve(engine + "-" + Integer.toHexString(version.hashCode()));
    if (Files.exists(template)) {
      return template;
    }
    try {
      Path draft = Files.createTempDirectory(Files.createDirectories(templates), "draft");
      ChildProcess.run(initialise(draft));
      if (!draft.toFile().renameTo(template.toFile())) {
        Folders.delete(draft); // Another JVM got there first.
      }
      return template;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The command that serves {@code home/data}, with nothing set but paths, port and address. */
  List<String> serve(Path home, int port) {
    List<String> command = command(path, home.resolve("data"));
    command.add("--bind-address=127.0.0.1");
    command.add("--port=" + port);
    command.add("--socket=" + home.resolve("sock"));
    command.add("--tmpdir=" + home);
    if (engine == Engine.MYSQL) {
      command.add("--mysqlx=OFF"); // It would listen on a fixed port of every interface.
    }
    return command;
  }

  private List<String> initialise(Path data) {
    if (engine == Engine.MYSQL) {
      List<String> command = command(path, data);
      command.add("--initialize-insecure");
      return command;
    }
    List<String> command = command(Path.of("mariadb-install-db"), data);
    command.add("--auth-root-authentication-method=normal");
    command.add("--skip-test-db"); // Its anonymous user would shadow ours on localhost.
    return command;
  }

  private static List<String> command(Path program, Path data) {
    String user = "--user=" + System.getProperty("user.name");
    return new ArrayList<>(List.of(program.toString(), "--no-defaults", user, "--datadir=" + data));
  }
}

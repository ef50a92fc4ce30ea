package dev.cellar.testkit;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import java.net.URI;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** A real MariaDB or MySQL at stock settings, in a temporary folder on a free loopback port. */
public final class DatabaseServer implements AutoCloseable {
  /** The kinds of server. */
  public enum Engine {
    MARIADB,
    MYSQL;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final Map<Engine, DatabaseProgram> PROGRAMS = DatabaseProgram.findAll();
  private static final Map<Engine, DatabaseServer> SHARED = new EnumMap<>(Engine.class);

  private final DatabaseProgram program;
  private final Path home;
  private final Path log;
  private final List<String> flags;
  private final int port = Ports.pair();
  private final AtomicInteger schemas = new AtomicInteger();

  @SuppressWarnings("NullAway.Init") // The constructor starts the server.
  private volatile ChildProcess process;

  private DatabaseServer(DatabaseProgram program, Path home, Path log, List<String> flags) {
    this.program = program;
    this.home = home;
    this.log = log;
    this.flags = flags;
    launchOnNewData();
  }

  /** The engines whose servers are on the PATH; never none. */
  public static List<Engine> engines() {
    if (PROGRAMS.isEmpty()) {
      throw new IllegalStateException(
          "neither mariadbd nor mysqld is on the PATH: run scripts/test, which installs one");
    }
    return List.copyOf(PROGRAMS.keySet());
  }

  /** MySQL where it is installed, else MariaDB: for tests that need only one of them. */
  public static Engine preferredEngine() {
    return engines().getLast();
  }

  /** This JVM's one server of the engine, which ends with the JVM. Do not kill or close it. */
  public static synchronized DatabaseServer shared(Engine engine) {
    return SHARED.computeIfAbsent(engine, DatabaseServer::start);
  }

  /** A server of the caller's own. */
  public static DatabaseServer start(Engine engine) {
    Path home = Folders.temporary("db");
    return start(engine, home, home.resolve("log"), List.of());
  }

  /** A server in the empty folder {@code home}, with flags that change its settings. */
  public static DatabaseServer start(Engine engine, Path home, Path log, List<String> flags) {
    if (!engines().contains(engine)) {
      throw new IllegalStateException("no " + engine + " server is on the PATH");
    }
    return new DatabaseServer(requireNonNull(PROGRAMS.get(engine)), home, log, flags);
  }

  /** Connects to a URL from {@link #newDatabaseUrl}, as its user. */
  public static Connection connect(String url) throws SQLException {
    return DriverManager.getConnection(
        url.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:") + "&allowPublicKeyRetrieval=true");
  }

  public Engine engine() {
    return program.engine();
  }

  /** The URL, as an operator would write it, of a new schema and a user confined to it. */
  public String newDatabaseUrl() {
    String name = "cellar" + schemas.incrementAndGet();
    String password = "secret-" + name;
    administer(
        "CREATE DATABASE " + name,
        "CREATE USER " + name + "@'%' IDENTIFIED BY '" + password + "'",
        "GRANT ALL ON " + name + ".* TO " + name + "@'%'");
    return "jdbc:%s://127.0.0.1:%d/%s?user=%s&password=%s"
        .formatted(engine(), port, name, name, password);
  }

  /** Drops everything in the schema that the URL names. */
  public void empty(String url) {
    String schema = URI.create(url.substring("jdbc:".length())).getPath().substring(1);
    administer("DROP DATABASE " + schema, "CREATE DATABASE " + schema);
  }

  /** Runs statements as root. */
  public void administer(String... statements) {
    try (Connection connection = connect("jdbc:mariadb://127.0.0.1:" + port + "/?user=root");
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The server's latest process. */
  public ChildProcess process() {
    return process;
  }

  /** {@code kill -9}. */
  public void kill() {
    process.kill();
  }

  /** Kills the server if it runs, then starts it on the same data and port. */
  public void restart() {
    kill();
    launch();
  }

  /** Kills the server and starts it on new data. Its schemas and users are back, empty. */
  public void reinstall() {
    kill();
    Folders.delete(home.resolve("data"));
    launchOnNewData();
    for (int left = schemas.getAndSet(0); left > 0; left--) {
      newDatabaseUrl();
    }
  }

  @Override
  public void close() {
    kill();
    Folders.delete(home);
  }

  private void launchOnNewData() {
    Folders.copy(program.template(), home.resolve("data"));
    Folders.delete(home.resolve("data/auto.cnf")); // MySQL's identity, which copies must not share.
    launch();
  }

  private void launch() {
    List<String> command = program.serve(home, port);
    command.addAll(flags);
    process = ChildProcess.start(command, log);
    await(engine() + " to start")
        .atMost(Duration.ofMinutes(2))
        .ignoreException(IllegalStateException.class)
        .until(this::answersOrEnded);
    if (!process.isAlive()) {
      throw new IllegalStateException(engine() + " did not start:\n" + process.logTail());
    }
  }

  private boolean answersOrEnded() {
    if (process.isAlive()) {
      administer("SELECT 1");
    }
    return true;
  }
}

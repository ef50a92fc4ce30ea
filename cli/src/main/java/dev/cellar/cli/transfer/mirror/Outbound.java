package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.cli.transfer.importing.SourceException;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.ConflictException;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Delivery;
import dev.cellar.client.From;
import dev.cellar.client.GroupInfo;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.NotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * {@code mirror --to}: a consumer group on each datastore, applied through one connection. That
 * connection holds a named lock, so no other mirror writes at once, and no dead one writes late.
 */
final class Outbound {
  private static final int BATCH = 500;
  private static final int DUPLICATE = 1062;
  private static final GroupOptions GROUP =
      GroupOptions.NONE.columns(List.of(CellWriter.COLUMN)).visibility(Duration.ofSeconds(10));

  private final Job job;
  private final AtomicLong applied = new AtomicLong();
  private boolean started;

  /** Why a worker closed the connection. The others see only that it is closed. */
  private final AtomicReference<@Nullable SourceException> closedBy = new AtomicReference<>();

  Outbound(Job job) {
    this.job = job;
  }

  static void createGroups(CellarClient client, Schema schema, From from) {
    for (String table : schema.tables().keySet()) {
      ConsumerGroup group = group(client, schema, table);
      if (describe(group) == null) {
        group.create(from, GROUP);
      }
    }
  }

  /** Without its groups, what {@code --from} writes can never be written back. */
  static void deleteGroups(CellarClient client, Schema schema) {
    for (String table : schema.tables().keySet()) {
      ConsumerGroup group = group(client, schema, table);
      if (describe(group) != null) {
        group.delete();
      }
    }
  }

  /** Refuses to follow the tables while Cellar has the newer data. */
  static void requireIdle(
      CellarClient client,
      SourceDatabase database,
      Schema schema,
      @Nullable Place place,
      boolean discard) {
    if (database.value("SELECT IS_FREE_LOCK(?)", groupName(schema)).equals("0")) {
      throw new CommandException(
          "cellar mirror --to is writing to " + schema.name() + "; stop it first");
    }
    for (String table : schema.tables().keySet()) {
      GroupInfo info = discard ? null : describe(group(client, schema, table));
      Place.Progress progress = place == null || discard ? null : place.tables().get(table);
      if (info == null
          && progress != null
          && progress.switched()
          && !Session.isEmpty(client.datastore(table))) {
        throw new CommandException(
            "the datastore %s was switched to and has no group %s, so it may be newer than its table. Pass --recopy to discard what was written to it"
                .formatted(table, groupName(schema)));
      }
      if (info != null && (info.lag() + info.dead() + info.held() > 0 || !info.exact())) {
        throw new CommandException(
            "the datastore "
                + table
                + " was written to after the switch. Write that back with --to --until-caught-up, or pass --recopy to discard it");
      }
    }
  }

  int run() throws IOException {
    return Retries.run(job.terminal(), () -> started, this::attempt);
  }

  private int attempt() throws IOException {
    try (Source target = new Source(job.connect().get())) {
      SourceDatabase database = target.database();
      Schema schema = Schema.read(database, job.tables());
      claim(database, schema);
      // Tables get their changes in no common order, and a cascade would delete rows that Cellar
      // has.
      database.execute(
          "SET SESSION foreign_key_checks = 0, innodb_lock_wait_timeout = 10, sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'",
          List.of());
      closedBy.set(null);
      AtomicBoolean over = new AtomicBoolean();
      List<CompletableFuture<Void>> workers =
          schema.tables().values().stream()
              .map(table ->
                  CompletableFuture.runAsync(
                      () -> consume(schema, table, over), Thread::startVirtualThread))
              .toList();
      long dead;
      try {
        dead = watch(schema, database, workers);
      } catch (CompletionException | SourceException e) {
        SourceException cause = closedBy.get();
        throw cause != null
            ? cause
            : e instanceof CompletionException && e.getCause() instanceof RuntimeException inner
                ? inner
                : e;
      } finally {
        over.set(true);
        workers.forEach(worker -> worker.exceptionally(_ -> null).join());
      }
      job.report(
          Map.of("tables", schema.tables().size(), "written", applied.get(), "dead", dead),
          "Wrote %d changes back to %s%s"
              .formatted(
                  applied.get(),
                  schema.name(),
                  dead == 0
                      ? ""
                      : "; %d are dead letters, which 'cellar group dead TABLE %s' lists"
                          .formatted(dead, groupName(schema))));
      return dead == 0 ? 0 : 1;
    }
  }

  private void claim(SourceDatabase database, Schema schema) throws IOException {
    if (!database.value("SELECT GET_LOCK(?, 5)", groupName(schema)).equals("1")) {
      throw new Retries.Again("another cellar mirror --to is writing to " + schema.name());
    }
    Places places = new Places(job.client(), schema.name());
    Place place = places.load();
    if (place != null && place.following()) {
      throw new CommandException(
          "cellar mirror --from is following "
              + schema.name()
              + ", or has not caught up. End it with --until-caught-up first, so that the two cannot feed each other");
    }
    if (place != null) {
      places.save(place); // A --from that looked before the lock was taken now fails to start.
    }
    for (String table : schema.tables().keySet()) {
      Place.Progress progress = place == null ? null : place.tables().get(table);
      if (progress != null && progress.pass() != null) {
        throw MirroredTable.refused(
            table, "was left out of the last --from, so its cells are old; mirror it again");
      }
    }
    createGroups(job.client(), schema, From.START);
    if (!started) {
      started = true;
      job.terminal()
          .note(
              "Writing %d datastores back to %s".formatted(schema.tables().size(), schema.name()));
    }
  }

  /** Shows the lag until the run is over, and returns the number of dead letters. */
  private long watch(Schema schema, SourceDatabase database, List<CompletableFuture<Void>> workers)
      throws IOException {
    String shown = "";
    for (int tick = 0; ; tick++) {
      for (CompletableFuture<Void> worker : workers) {
        if (worker.isDone()) {
          worker.join();
          throw new Retries.Again("a table was redefined");
        }
      }
      if (job.untilCaughtUp() || tick % 50 == 0) {
        synchronized (database) {
          database.value("SELECT 1"); // An idle connection would time out, and lose its lock.
        }
        List<GroupInfo> groups =
            schema.tables().keySet().stream()
                .map(table -> group(job.client(), schema, table).describe())
                .toList();
        long dead = groups.stream().mapToLong(GroupInfo::dead).sum();
        if (job.untilCaughtUp()
            && groups.stream()
                .allMatch(it -> (it.lag() == 0 && it.exact()) || it.stalledPartitions() > 0)) {
          return dead;
        }
        String line =
            "Writing back: %d changes, lag %.0f s, %d dead letters"
                .formatted(
                    applied.get(),
                    groups.stream().mapToDouble(GroupInfo::lagSeconds).max().orElse(0),
                    dead);
        if (tick % 50 == 0 && !line.equals(shown)) {
          job.terminal().note(line);
          shown = line;
        }
      }
      Retries.pause(Duration.ofMillis(100));
    }
  }

  /** Ends early if the table is no longer as it was read. */
  private void consume(Schema schema, MirroredTable table, AtomicBoolean over) {
    ConsumerGroup group = group(job.client(), schema, table.name());
    SourceDatabase database = table.source().database();
    Duration wait = Duration.ofMillis(job.untilCaughtUp() ? 100 : 1000); // The end waits for it.
    while (!over.get()) {
      Delivery delivery = group.poll(BATCH, wait).orElse(null);
      if (delivery == null) {
        continue;
      }
      try {
        synchronized (database) {
          if (over.get()
              || !table.definition().equals(MirroredTable.definitionOf(database, table.name()))) {
            group.release(delivery, delivery.changes().getFirst());
            return;
          }
          write(table, group, delivery);
        }
      } catch (ConflictException e) {
        if (!e.code().equals("lease-lost")) { // Otherwise the changes come again.
          throw e;
        }
      } catch (SourceException e) {
        group.release(delivery, delivery.changes().getFirst());
        throw e;
      }
    }
  }

  /** Commits the changes up to the first that does not fit. */
  private void write(MirroredTable table, ConsumerGroup group, Delivery delivery) {
    SourceDatabase database = table.source().database();
    RowWriter writer = new RowWriter(table);
    database.execute("START TRANSACTION", List.of());
    for (Change change : delivery.changes()) {
      database.execute("SAVEPOINT one_change", List.of());
      try {
        writer.apply(change);
        applied.incrementAndGet();
      } catch (Values.Misfit | SourceException e) {
        if (e instanceof SourceException refusal && !aboutTheData(refusal)) {
          closedBy.compareAndSet(null, refusal);
          database.close(); // No other table's transaction may commit the half of this one.
          throw e;
        }
        database.execute("ROLLBACK TO SAVEPOINT one_change", List.of());
        boolean duplicate = e instanceof SourceException refusal && refusal.code() == DUPLICATE;
        if (duplicate && outdated(table, change)) {
          continue; // Another row may have taken the value since, and a later change replaces it.
        }
        database.execute("COMMIT", List.of());
        if (change.attempt() == 1) {
          job.terminal()
              .note(
                  "%s %s does not fit: %s"
                      .formatted(table.name(), CellOutput.quote(change.row()), e.getMessage()));
        }
        // A duplicate can pass, once the other row's change has come from its partition.
        group.nack(
            delivery,
            change,
            String.valueOf(e.getMessage()),
            Duration.ofMillis(duplicate ? 200L * change.attempt() : 1));
        return;
      }
    }
    database.execute("COMMIT", List.of());
    group.ack(delivery);
  }

  private boolean outdated(MirroredTable table, Change change) {
    return job.client()
        .datastore(table.name())
        .get(change.row(), CellWriter.COLUMN)
        .map(cell -> cell.position() > change.position())
        .orElse(change.expires() == null);
  }

  /** By its class: bad data, a constraint, a warning made strict, or a trigger's signal. */
  private static boolean aboutTheData(SourceException e) {
    return e.state().matches("(22|23|01|45).*")
        || Set.of(1292, 1364, 1366, 1525, 3643, 3819, 3854, 3988).contains(e.code());
  }

  private static ConsumerGroup group(CellarClient client, Schema schema, String table) {
    return client.datastore(table).group(groupName(schema));
  }

  private static String groupName(Schema schema) {
    String name = "mirror-" + schema.name().replaceAll("[^A-Za-z0-9_.-]", "_");
    return name.substring(0, Math.min(name.length(), 64));
  }

  private static @Nullable GroupInfo describe(ConsumerGroup group) {
    try {
      return group.describe();
    } catch (NotFoundException _) {
      return null;
    }
  }
}

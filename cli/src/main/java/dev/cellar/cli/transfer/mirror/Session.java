package dev.cellar.cli.transfer.mirror;

import static java.util.Objects.requireNonNull;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.importing.SourceException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Find;
import dev.cellar.client.From;
import dev.cellar.client.Json;
import dev.cellar.client.NotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows the log and walks the tables by turns, on one thread and one connection. So of two writes
 * to a cell, the later one has the later reading of the row.
 */
final class Session implements AutoCloseable {
  private static final Duration IDLE_PAUSE = Duration.ofMillis(25);

  private final Job job;
  private final Status status;
  private final Source source;
  private final Places places;
  private final Follower follower;
  private Schema schema;
  private Cascades cascades;

  /** Whether all that was logged before the pending passes were asked for can be read. */
  private boolean settled;

  private int turn;

  Session(Job job, Status status, Source source, Schema schema, Places places, LogPosition from)
      throws IOException {
    this.job = job;
    this.status = status;
    this.source = source;
    this.schema = schema;
    this.places = places;
    cascades = new Cascades(job.client(), schema, from);
    follower = new Follower(source, () -> this.schema, from);
  }

  static CommandException gone(String table) {
    return new CommandException(
        "the table "
            + table
            + " was dropped or renamed. Its datastore is left as it is. To go on without it, name the other tables with --table, or pass --recopy");
  }

  static boolean isEmpty(Datastore store) {
    try {
      return !store.find(Find.ALL.pageSize(1)).iterator().hasNext();
    } catch (NotFoundException _) {
      return true;
    }
  }

  LogPosition start() {
    return follower.resumePoint();
  }

  /** Checks a table against what is known of it, or makes a datastore ready for a new one. */
  Place.Progress admit(MirroredTable table, Place.@Nullable Progress known, boolean recopy) {
    String name = table.name();
    if (known != null && !known.key().equals(table.keyNames())) {
      throw new CommandException(
          "the primary key of " + name + " has changed, and with it the row keys" + Place.RECOPY);
    }
    if (known != null && !recopy) {
      try {
        job.client().describeDatastore(name);
        return known;
      } catch (NotFoundException _) {
        places.reserve(name);
        return known.with(Pass.COMPARE); // Its datastore was dropped.
      }
    }
    places.reserve(name);
    if (known != null) {
      return known;
    }
    boolean empty = isEmpty(job.client().datastore(name));
    if (!empty && !recopy) {
      throw new CommandException(
          "the datastore "
              + name
              + " already has cells. Pass --recopy to make them equal to the table, which deletes those that have no row");
    }
    return new Place.Progress(table.keyNames(), empty ? Pass.COPY : Pass.COMPARE, List.of(), false);
  }

  int run(CellWriter writer) throws IOException {
    try {
      Outbound.deleteGroups(job.client(), schema);
      schema.tables().values().forEach(writer::fence);
      cascades = new Cascades(job.client(), schema, source.logEnd());
      while (!round(writer)) {
        writer.saveIfDue();
      }
    } catch (RuntimeException e) {
      // A row may have been read between a change of its table and that change's event.
      if (!Retries.passes(e) && redefined()) {
        throw new Retries.Again("a table was redefined while it was read");
      }
      throw e;
    }
    writer.save(true);
    Outbound.createGroups(job.client(), schema, From.NOW);
    for (String table : schema.tables().keySet()) {
      writer.setProgress(table, requireNonNull(writer.progress(table)).switched(true));
    }
    writer.save(false);
    job.report(
        Map.of(
            "tables",
            schema.tables().size(),
            "written",
            writer.written(),
            "position",
            follower.position().toString()),
        "Caught up with %s at %s, after %d writes"
            .formatted(schema.name(), follower.position(), writer.written()));
    return 0;
  }

  @Override
  public void close() throws IOException {
    follower.close();
  }

  /** Returns whether the run is over. */
  private boolean round(CellWriter writer) throws IOException {
    LogPosition from = follower.position();
    LogPosition end = source.logEnd();
    Changes changes = follower.read(end);
    if (!changes.isEmpty()) {
      apply(changes, from, writer);
    }
    writer.reached(follower.resumePoint());
    boolean behind = follower.position().before(end);
    List<String> passing =
        schema.tables().keySet().stream().filter(table -> writer.pass(table) != null).toList();
    status.show(writer.written(), behind ? follower.time() : null, passing, follower.undecided());
    if (!passing.isEmpty()) {
      step(schema.table(passing.get(Math.floorMod(turn++, passing.size()))), writer);
    } else if (!behind && job.untilCaughtUp() && !follower.undecided()) {
      return true;
    } else if (!behind) {
      // A short pause also lets changes gather, so that each round's writes serve many.
      Retries.pause(IDLE_PAUSE);
    }
    return false;
  }

  private void apply(Changes changes, LogPosition from, CellWriter writer) {
    if (changes.redefined) {
      redefine(writer);
    } else if (changes.unordered || !changes.unknown.isEmpty()) {
      source.awaitCommits();
    } else if (changes.last != null) {
      source.awaitVisible(schema.table(changes.last.table()), changes.last.key());
    }
    Map<String, Set<String>> suspects = cascades.suspects(changes, from);
    changes.tables.forEach((table, touched) -> writer.refresh(schema.table(table), touched.keys));
    writer.flush();
    suspects.forEach((table, keys) -> repairing(schema.table(table), writer).compare(keys));
    writer.flush();
    changes.tables.forEach((table, touched) -> cascades.remember(table, touched.keys, source));
    suspects.forEach((table, keys) -> cascades.remember(table, keys, source));
    Set<String> doubted = new HashSet<>();
    changes.unknown.forEach((table, why) -> {
      status.comparing(table, why);
      schema.addWithDescendants(table, doubted);
    });
    doubted.forEach(table -> writer.setPass(table, Pass.doubted(writer.pass(table))));
  }

  private void redefine(CellWriter writer) {
    source.awaitCommits();
    source.check();
    Schema next = Schema.read(source.database(), job.tables()).requireParents();
    for (String table : schema.tables().keySet()) {
      if (!next.tables().containsKey(table)) {
        throw gone(table);
      }
    }
    for (MirroredTable table : next.tables().values()) {
      Place.Progress known = writer.progress(table.name());
      if (known != null && known.key().isEmpty()) {
        known = new Place.Progress(table.keyNames(), Pass.COMPARE, known.writing(), false);
      }
      writer.setProgress(table.name(), admit(table, known, false));
      writer.fence(table);
    }
    schema = next;
    cascades = new Cascades(job.client(), schema, source.logEnd());
  }

  private void step(MirroredTable table, CellWriter writer) {
    if (!settled) {
      source.awaitCommits();
      settled = true;
    }
    Pass pass = requireNonNull(writer.pass(table.name()));
    Comparison comparison = repairing(table, writer);
    Pass next = comparison.step(pass);
    writer.flush();
    writer.setPass(table.name(), next);
    cascades.passed(table.name(), source);
    status.passed(table, pass, comparison.rows(), next == null);
  }

  private Comparison repairing(MirroredTable table, CellWriter writer) {
    return new Comparison(
        table,
        job.client().datastore(table.name()),
        (key, row, cell) -> {
          Json body = row == null ? null : table.bodyOf(row);
          if (!Objects.equals(body, cell)) {
            writer.write(table.name(), key, body);
          }
        });
  }

  /** It asks on a new connection, since the failure may have left a result half read. */
  private boolean redefined() {
    source.close();
    try (Source again = new Source(job.connect().get())) {
      return schema.isOutdated(again.database());
    } catch (SourceException e) {
      return e.code() == 1146 || Retries.passes(e); // The next attempt names a missing table.
    }
  }
}

package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.CommandException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** {@code mirror --from}: takes the schema's place over, again after each failure that passes. */
final class Inbound {
  private final Job job;
  private final boolean recopy;
  private final boolean resume;
  private final String owner = UUID.randomUUID().toString();
  private final Status status;
  private boolean started;

  Inbound(Job job, boolean recopy, boolean resume) {
    this.job = job;
    this.recopy = recopy;
    this.resume = resume;
    status = new Status(job.terminal());
  }

  int run() throws IOException {
    return Retries.run(job.terminal(), () -> started, this::attempt);
  }

  /** A supervisor may restart the mirror that the switch ended, which would close the way back. */
  private static void requireNotSwitched(Schema schema, Place place) {
    place
        .tables()
        .forEach((table, progress) -> {
          if (progress.switched() && schema.tables().containsKey(table)) {
            throw new CommandException(
                "the mirror of "
                    + table
                    + " has ended with --until-caught-up. If the application writes to the tables and not to Cellar, pass --resume");
          }
        });
  }

  private int attempt() throws IOException {
    try (Source source = new Source(job.connect().get())) {
      List<String> warnings = source.check();
      // Before the definitions are read, so that the log has every later change of them.
      LogPosition now = source.logEnd();
      Schema schema = Schema.read(source.database(), job.tables()).requireParents();
      Places places = new Places(job.client(), schema.name());
      Place stored = started ? places.load() : places.seize(owner);
      if (started && (stored == null || !stored.owner().equals(owner))) {
        throw Places.superseded();
      }
      boolean afresh = recopy && !started;
      if (!started) {
        Outbound.requireIdle(job.client(), source.database(), schema, stored, recopy);
        if (stored != null && !recopy && !resume && !job.untilCaughtUp()) {
          requireNotSwitched(schema, stored);
        }
      }
      LogPosition from = stored == null || afresh ? now : stored.position();
      Map<String, Place.Progress> tables =
          new TreeMap<>(stored == null ? Map.of() : stored.tables());
      // A table that this run leaves out misses its changes, so a later run must compare it.
      tables.replaceAll((name, progress) -> {
        MirroredTable table = schema.tables().get(name);
        if (table == null && job.tables().isEmpty() && !afresh && !progress.key().isEmpty()) {
          throw Session.gone(name);
        }
        return table == null
            ? new Place.Progress(List.of(), Pass.COMPARE, progress.writing(), progress.switched())
            : afresh || progress.key().isEmpty()
                ? new Place.Progress(table.keyNames(), Pass.COMPARE, progress.writing(), false)
                : progress.switched(false);
      });
      try (Session session = new Session(job, status, source, schema, places, from)) {
        schema
            .tables()
            .forEach(
                (name, table) -> tables.put(name, session.admit(table, tables.get(name), afresh)));
        CellWriter writer =
            new CellWriter(job.client(), places, new Place(owner, true, session.start(), tables));
        if (!started) {
          started = true;
          warnings.forEach(job.terminal()::note);
          job.terminal()
              .note(
                  "Mirroring %d tables of %s from %s"
                      .formatted(schema.tables().size(), schema.name(), from));
          IndexAdvice.of(schema).forEach(job.json() ? job.terminal()::note : job.terminal()::print);
        }
        return session.run(writer);
      }
    }
  }
}

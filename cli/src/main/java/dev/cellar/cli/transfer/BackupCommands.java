package dev.cellar.cli.transfer;

import dev.cellar.backup.BackupListener;
import dev.cellar.backup.BackupStore;
import dev.cellar.backup.BackupSummary;
import dev.cellar.backup.BackupWriter;
import dev.cellar.backup.ClusterLink;
import dev.cellar.backup.Restore;
import dev.cellar.cli.AsOfOption;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.util.Durations;
import dev.cellar.util.Times;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that make a backup and restore from one. */
public final class BackupCommands {
  private BackupCommands() {}

  @Command(
      name = "backup",
      description = {
        "Copy every datastore, with all versions, to a folder or a bucket while the cluster runs.",
        "Run again on the same place, it adds only what is new."
      },
      footer = {
        "%nThe AWS_* variables give a bucket's keys, region and endpoint.",
        "%nExample:",
        "  cellar backup s3://backups/cellar --every 5m --keep 30d"
      })
  public static final class Save extends ClientCommand {
    @Parameters(
        paramLabel = "PLACE",
        converter = BackupPlace.Converter.class,
        description = "A folder or s3://BUCKET/PREFIX that is new or empty, or an earlier backup.")
    BackupPlace place;

    @Option(
        names = "--every",
        paramLabel = "DURATION",
        description = "Add to the backup this often, such as 5m, until it is stopped.")
    @Nullable String every;

    @Option(
        names = "--keep",
        paramLabel = "DURATION",
        description = "Delete what no restore to a moment in the last so long needs, such as 30d.")
    @Nullable String keep;

    @Override
    protected CellarClient.Builder configure(CellarClient.Builder client) {
      return ClientLink.configure(client);
    }

    @Override
    protected int run() {
      Long interval = micros("--every", every);
      Long kept = micros("--keep", keep);
      try (BackupStore store = place.open()) {
        BackupWriter writer = new BackupWriter(store, kept);
        ClusterLink cluster = new ClientLink(client);
        if (interval == null) {
          add(writer, cluster);
        } else {
          new BackupRounds(cluster, terminal)
              .repeat(Duration.of(interval, ChronoUnit.MICROS), link -> add(writer, link));
        }
      }
      return 0;
    }

    private void add(BackupWriter writer, ClusterLink cluster) {
      try (BackupDisplay display = new BackupDisplay(terminal)) {
        display.conclude("Backed up", writer.add(cluster, display), json());
      }
    }

    private @Nullable Long micros(String option, @Nullable String text) {
      try {
        Long micros = text == null ? null : Durations.parseMicros(option, text);
        if (micros != null && micros <= 0) {
          throw usage(option + " must be longer than 0");
        }
        return micros;
      } catch (ProblemException e) {
        throw usage(String.valueOf(e.getMessage()));
      }
    }
  }

  @Command(
      name = "restore",
      description = {
        "Rebuild datastores, with their history, from a backup.",
        "It never overwrites a datastore, and shows nothing until all is there."
      },
      footer = {
        "%nExample:",
        "  cellar restore /backups/cellar --datastore trips --as trips_old --until 2026-03-23T20:21:09Z"
      })
  public static final class Load extends ClientCommand {
    @Parameters(
        paramLabel = "PLACE",
        converter = BackupPlace.Converter.class,
        description = "The folder or the s3://BUCKET/PREFIX of a backup.")
    BackupPlace place;

    @Option(
        names = "--until",
        paramLabel = "TIME",
        converter = AsOfOption.TimeConverter.class,
        description = "Leave out what was written after this time, such as 2026-03-23T20:21:09Z.")
    @Nullable Instant until;

    @Option(
        names = "--datastore",
        paramLabel = "NAME",
        description = "Restore only this datastore, or the queue that queue:NAME names.")
    @Nullable String datastore;

    @Option(names = "--as", paramLabel = "NAME", description = "Give that one another name.")
    @Nullable String as;

    @Option(names = "--dry-run", description = "Only verify the files. No cluster is needed.")
    boolean dryRun;

    @Override
    protected boolean printsAfterChange() {
      return !dryRun;
    }

    @Override
    protected CellarClient.Builder configure(CellarClient.Builder client) {
      return ClientLink.configure(client);
    }

    @Override
    protected int run() {
      if (as != null && datastore == null) {
        throw new CommandException("--as needs --datastore, to say which one gets that name");
      }
      Restore.Wish wish =
          new Restore.Wish(
              until == null ? null : Times.parse("--until", until.toString()),
              datastore,
              as == null ? null : Request.checkName("datastore", as));
      try (BackupStore store = place.open();
          BackupDisplay display = new BackupDisplay(terminal)) {
        Restore restore = new Restore(store, wish, display);
        if (dryRun) {
          display.conclude("Verified", restore.verify(), json());
        } else {
          display.conclude("Restored", restore.run(new ClientLink(client)), json());
        }
      }
      return 0;
    }
  }

  /** Shows a backup's or a restore's progress, and then its result. */
  private static final class BackupDisplay implements BackupListener, AutoCloseable {
    private final Terminal terminal;
    private ProgressDisplay progress;

    BackupDisplay(Terminal terminal) {
      this.terminal = terminal;
      progress = new ProgressDisplay(terminal, "", 0, false);
    }

    @Override
    public synchronized void begin(String task, long steps) {
      progress.close();
      progress = new ProgressDisplay(terminal, task, steps, true);
    }

    @Override
    public synchronized void advance(long steps) {
      progress.stepBy(steps);
    }

    @Override
    public synchronized void note(String remark) {
      progress.note(remark);
    }

    void conclude(String verb, BackupSummary summary, boolean json) {
      close();
      if (json) {
        terminal.printJson(Json.from(summary).text());
      } else {
        int count = summary.datastores().size();
        terminal.print(
            "%s %d %s up to %s: %d versions, %d bytes on disk"
                .formatted(
                    verb,
                    count,
                    count == 1 ? "datastore" : "datastores",
                    summary.time(),
                    summary.versions(),
                    summary.bytes()));
      }
    }

    @Override
    public synchronized void close() {
      progress.close();
      progress = new ProgressDisplay(terminal, "", 0, false);
    }
  }
}

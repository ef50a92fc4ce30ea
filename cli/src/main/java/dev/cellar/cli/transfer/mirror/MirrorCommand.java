package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Secrets;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.client.CellarClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code cellar mirror}. */
@Command(
    name = "mirror",
    description = {
      "Copy the tables of a live MySQL or MariaDB and follow their changes, or write Cellar's changes back.",
      "Each table fills the datastore of its name. The place is kept in the cluster, so the same"
          + " command goes on after any interruption."
    },
    footer = {
      "%nExamples:",
      "  cellar mirror --from 'jdbc:mysql://127.0.0.1/shop?user=mirror'",
      "  cellar mirror --from 'jdbc:mysql://127.0.0.1/shop?user=mirror' --until-caught-up",
      "  cellar mirror --to 'jdbc:mysql://127.0.0.1/shop?user=mirror'"
    })
public final class MirrorCommand extends ClientCommand {
  @Option(
      names = "--from",
      paramLabel = "JDBC_URL",
      description = "Copy and follow jdbc:mysql://HOST:PORT/SCHEMA?user=NAME.")
  @Nullable String from;

  @Option(
      names = "--to",
      paramLabel = "JDBC_URL",
      description = "Write Cellar's changes to that schema's tables.")
  @Nullable String to;

  @Option(
      names = "--table",
      paramLabel = "NAME",
      description = "A table to mirror; it can be repeated. Default: all of the schema.")
  List<String> tables = new ArrayList<>();

  @Option(names = "--until-caught-up", description = "End once every change so far is mirrored.")
  boolean untilCaughtUp;

  @Option(
      names = "--verify",
      description = "With --from: write nothing, name the rows that differ, and exit 1 if any do.")
  boolean verify;

  @Option(
      names = "--recopy",
      description =
          "With --from: give up the place in the log, and make the datastores equal to the tables, whatever they hold.")
  boolean recopy;

  @Option(
      names = "--resume",
      description = "With --from: follow the tables again after --until-caught-up.")
  boolean resume;

  @Option(
      names = "--password-file",
      paramLabel = "FILE",
      description =
          "Holds that database's password. Default: " + SourceDatabase.PASSWORD_VARIABLE + ".")
  @Nullable Path passwordFile;

  @Override
  protected CellarClient.Builder configure(CellarClient.Builder client) {
    return client.attemptTimeout(Duration.ofSeconds(10)).timeout(Duration.ofMinutes(1));
  }

  @Override
  protected int run() throws IOException {
    String url = from == null ? to : from;
    if (url == null || (from != null && to != null)) {
      throw usage("Give either --from or --to");
    }
    if (((verify || recopy || resume) && to != null) || (verify && (recopy || untilCaughtUp))) {
      throw usage(
          "--verify, --recopy and --resume go with --from, and --verify with neither --recopy nor --until-caught-up");
    }
    String password = Secrets.read(passwordFile, SourceDatabase.PASSWORD_VARIABLE);
    Job job =
        new Job(
            client,
            terminal,
            () -> new SourceDatabase(url, password),
            tables,
            untilCaughtUp,
            json());
    if (verify) {
      return new Verifier(job).run();
    }
    return to == null ? new Inbound(job, recopy, resume).run() : new Outbound(job).run();
  }
}

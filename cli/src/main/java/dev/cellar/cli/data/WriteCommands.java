package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.ConfirmOption;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import dev.cellar.client.Update;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that write one cell, or erase one row. */
public final class WriteCommands {
  private WriteCommands() {}

  /** What put, patch, update and delete share. */
  abstract static class Write extends ClientCommand implements ClientCommand.Mutating {
    @Mixin CellName cell;

    @Option(
        names = "--if-match",
        paramLabel = "POSITION",
        description = "Write only if the latest version has this position; * for any live version.")
    @Nullable String match;

    @Mixin WhereOption where;

    @Option(
        names = "--idempotency-key",
        paramLabel = "KEY",
        description = "For 24 hours, repeating the command with this key writes nothing more.")
    @Nullable String idempotencyKey;

    @Option(
        names = {"-w", "--w"},
        paramLabel = "N",
        description = "How many replicas of a leaderless datastore must commit.")
    @Nullable Integer w;

    Datastore datastore() {
      Datastore datastore = client.datastore(cell.datastore);
      return w == null ? datastore : datastore.withW(w);
    }

    WriteOptions conditions() {
      String position = match == null ? null : match.replace("\"", "");
      return new WriteOptions(position, false, null, null, idempotencyKey);
    }

    int write(Operation operation) {
      Result result = datastore().run(where.guard(operation));
      Written written = result.written();
      Optional<Json> body = result.body();
      if (json()) {
        terminal.printJson(
            ("{\"version\":" + written.version() + ",\"position\":" + written.position())
                + (written.repeated() ? ",\"repeated\":true" : "")
                + body.map(it -> ",\"body\":" + it.text() + "}").orElse("}"));
      } else if (body.isPresent()) {
        terminal.printJson(body.get().text());
      } else {
        terminal.print(
            ("version " + written.version() + ", position " + written.position())
                + (written.repeated() ? " (stored earlier)" : ""));
      }
      return 0;
    }
  }

  /** A write that leaves a body. */
  abstract static class WriteValue extends Write {
    @Option(names = "--if-absent", description = "Write only if the cell has no live version.")
    boolean ifAbsent;

    @Option(
        names = "--ttl",
        paramLabel = "DURATION",
        description = "Let the cell expire after this long, such as 30s, 5m or 7d.")
    @Nullable String ttl;

    @Option(names = "--return", description = "Print the new body.")
    boolean returnBody;

    abstract Operation operation(WriteOptions options) throws IOException;

    @Override
    protected final int run() throws IOException {
      Operation operation = operation((ifAbsent ? conditions().ifAbsent() : conditions()).ttl(ttl));
      return write(returnBody ? operation.returningBody() : operation);
    }
  }

  /** A write that takes a JSON body. */
  abstract static class WriteBody extends WriteValue {
    @Parameters(
        index = "3",
        arity = "0..1",
        defaultValue = "-",
        paramLabel = "JSON",
        description = "Any JSON value. With - or nothing, it is read from standard input.")
    String body;
  }

  @Command(
      name = "put",
      description = "Write a new version of a cell.",
      footer = "%nExample:%n  cellar put trips trip-1 BASE '{\"fare\":7.50}'")
  public static final class Put extends WriteBody {
    @Option(
        names = "--version",
        paramLabel = "N",
        description = "Write this version. It must be above the latest, or repeat a stored one.")
    @Nullable Long version;

    @Override
    Operation operation(WriteOptions options) throws IOException {
      return Operation.put(
          cell.row,
          cell.column,
          terminal.readJson(body),
          version == null ? options : options.version(version));
    }
  }

  @Command(
      name = "patch",
      description = {
        "Change some fields of a cell, in one step.",
        "The JSON is an RFC 7396 merge patch: a field set to null is removed."
      },
      footer = "%nExample:%n  cellar patch trips trip-1 BASE '{\"tip\":2,\"note\":null}'")
  public static final class Patch extends WriteBody {
    @Override
    Operation operation(WriteOptions options) throws IOException {
      return Operation.patch(cell.row, cell.column, terminal.readJson(body), options);
    }
  }

  @Command(
      name = "update",
      description = {
        "Add to a cell's numbers or lists, or apply an RFC 6902 JSON Patch, in one step.",
        "The patch comes first, then each --incr, then each --append. An absent cell counts as {}."
      },
      footer = "%nExample:%n  cellar update drivers ada BASE --incr trips=1 --append tags=airport")
  public static final class UpdateCell extends WriteValue {
    @Parameters(
        index = "3",
        arity = "0..1",
        paramLabel = "JSON_PATCH",
        description =
            "A list of steps. With -, or with no steps at all, it is read from standard input.")
    @Nullable String patch;

    @Option(
        names = "--incr",
        paramLabel = "FIELD=NUMBER",
        description = "Add exactly. A missing field counts as 0.")
    List<String> increments = List.of();

    @Option(
        names = "--append",
        paramLabel = "FIELD=VALUE",
        description = "Add to the end of a list. A value that is not JSON is a string.")
    List<String> appends = List.of();

    @Override
    Operation operation(WriteOptions options) throws IOException {
      Update update = Update.of();
      if (patch != null || (increments.isEmpty() && appends.isEmpty())) {
        update = Update.parse(terminal.readJson(patch == null ? "-" : patch));
      }
      for (String increment : increments) {
        String[] sides = sides("--incr", increment);
        try {
          update = update.incr(sides[0], new BigDecimal(sides[1].strip()));
        } catch (NumberFormatException _) {
          throw usage("--incr takes a number, as in trips=1, not '" + sides[1] + "'");
        }
      }
      for (String append : appends) {
        String[] sides = sides("--append", append);
        update = update.append(sides[0], ConditionArgument.value(sides[1]));
      }
      return Operation.update(cell.row, cell.column, update, options);
    }

    private String[] sides(String option, String text) {
      int equals = text.indexOf('=');
      if (equals < 0 || text.substring(0, equals).isBlank()) {
        throw usage(option + " takes FIELD=VALUE, not '" + text + "'");
      }
      return new String[] {text.substring(0, equals).strip(), text.substring(equals + 1)};
    }
  }

  @Command(name = "delete", description = "Delete a cell. Its versions stay in its history.")
  public static final class Delete extends Write {
    /** Nothing is asked, as nothing is destroyed. Scripts may pass this out of habit. */
    @Option(
        names = {"-y", "--yes"},
        hidden = true)
    boolean yes;

    @Override
    protected int run() {
      return write(Operation.delete(cell.row, cell.column, conditions()));
    }
  }

  @Command(
      name = "erase",
      description = "Destroy a row or a shard key with all its history, on every replica.")
  public static final class Erase extends ClientCommand implements ClientCommand.Mutating {
    @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
    String datastore;

    @Parameters(index = "1", paramLabel = "ROW", description = "The row key.")
    String row;

    @Option(names = "--shard-key", description = "ROW is a shard key: destroy all its rows.")
    boolean shardKey;

    @Mixin ConfirmOption confirmation;

    @Override
    protected int run() {
      String what = shardKey ? "all rows of shard key " : "row ";
      confirmation.ask(
          "Destroy " + what + CellOutput.quote(row) + " of " + datastore + " for good?");
      Datastore target = client.datastore(datastore);
      long versions = shardKey ? target.eraseShardKey(row) : target.erase(row);
      // An attempt whose reply was lost may have done the work, so 0 does not mean "it was empty".
      String nothing = "Nothing is left of the " + (shardKey ? "shard key" : "row");
      String done = versions == 0 ? nothing : "Erased " + versions + " versions";
      return report(Map.of("versions", versions), done);
    }
  }
}

package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.admin.ApiTokenCommand;
import dev.cellar.cli.admin.ConfigCommand;
import dev.cellar.cli.admin.EventsCommand;
import dev.cellar.cli.admin.FinalizeUpgradeCommand;
import dev.cellar.cli.admin.NodeCommands;
import dev.cellar.cli.admin.PartitionCommands;
import dev.cellar.cli.admin.RecoverCommand;
import dev.cellar.cli.admin.ReportCommands;
import dev.cellar.cli.admin.ServeCommand;
import dev.cellar.cli.admin.SetupCommands;
import dev.cellar.cli.consuming.ConsumeCommand;
import dev.cellar.cli.consuming.GroupCommand;
import dev.cellar.cli.consuming.QueueCommand;
import dev.cellar.cli.consuming.TailCommand;
import dev.cellar.cli.consuming.VerbHelp;
import dev.cellar.cli.data.DatastoreCommands;
import dev.cellar.cli.data.IndexCommand;
import dev.cellar.cli.data.QueryCommand;
import dev.cellar.cli.data.ReadCommands;
import dev.cellar.cli.data.SearchCommands;
import dev.cellar.cli.data.TransactCommand;
import dev.cellar.cli.data.WriteCommands;
import dev.cellar.cli.demo.DemoCommand;
import dev.cellar.cli.transfer.BackupCommands;
import dev.cellar.cli.transfer.ExportCommand;
import dev.cellar.cli.transfer.importing.ImportCommand;
import dev.cellar.cli.transfer.mirror.MirrorCommand;
import dev.cellar.client.OutcomeUnknownException;
import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point: picks a subcommand, runs it, and turns any failure into one line. */
@Command(
    name = "cellar",
    description = "A sharded, replicated JSON store on MySQL.",
    footer = "%nRun 'cellar COMMAND --help' for a command's options.",
    synopsisSubcommandLabel = "COMMAND",
    sortOptions = false,
    usageHelpWidth = 100)
public final class Main {
  /** Scripts must be able to tell this from a failure that wrote nothing. */
  private static final int OUTCOME_UNKNOWN = 3;

  /** What a shell reports for a program that SIGPIPE has ended. */
  private static final int BROKEN_PIPE = 141;

  /** In the order of the help text. */
  private static final List<Class<?>> COMMANDS =
      List.of(
          DemoCommand.class,
          ServeCommand.class,
          SetupCommands.Init.class,
          SetupCommands.Credentials.class,
          ApiTokenCommand.class,
          DatastoreCommands.Create.class,
          DatastoreCommands.Drop.class,
          DatastoreCommands.ListAll.class,
          WriteCommands.Put.class,
          ReadCommands.Get.class,
          WriteCommands.Patch.class,
          WriteCommands.UpdateCell.class,
          WriteCommands.Delete.class,
          WriteCommands.Erase.class,
          TransactCommand.class,
          ReadCommands.History.class,
          ReadCommands.Scan.class,
          SearchCommands.FindCells.class,
          SearchCommands.Count.class,
          SearchCommands.Summarize.class,
          ImportCommand.class,
          ExportCommand.class,
          MirrorCommand.class,
          IndexCommand.class,
          QueryCommand.class,
          TailCommand.class,
          ConsumeCommand.class,
          GroupCommand.class,
          QueueCommand.class,
          BackupCommands.Save.class,
          BackupCommands.Load.class,
          ReportCommands.Status.class,
          ReportCommands.Plan.class,
          EventsCommand.class,
          ConfigCommand.class,
          ReportCommands.Reserve.class,
          NodeCommands.Drain.class,
          NodeCommands.Maintenance.class,
          RecoverCommand.class,
          FinalizeUpgradeCommand.class,
          PartitionCommands.Split.class,
          PartitionCommands.Pin.class);

  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      order = 1000,
      description = "Show this help.")
  boolean help;

  @CommandLine.Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  final Terminal terminal;

  private Main(Terminal terminal) {
    this.terminal = terminal;
  }

  @SuppressWarnings("SystemConsoleNull") // Java 25 gives null again where there is no terminal.
  public static void main(String[] args) {
    Console console = System.console();
    PrintStream out = new StandardOutput(new FileOutputStream(FileDescriptor.out));
    PrintStream err = new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);
    System.exit(
        run(args, new Terminal(System.in, out, err, console != null && console.isTerminal())));
  }

  /** Runs a command as a script would, with no terminal, and gives its exit code. */
  public static int run(String[] args, InputStream in, PrintStream out, PrintStream err) {
    return run(args, new Terminal(in, out, err, false));
  }

  static int run(String[] args, Terminal terminal) {
    if (!"UTF-8".equals(System.getProperty("sun.jnu.encoding"))
        && Arrays.stream(args).anyMatch(arg -> arg.indexOf('\uFFFD') >= 0)) {
      terminal.error("this locale cannot carry an argument's characters; set LC_ALL=C.UTF-8");
      return ExitCode.USAGE;
    }
    String[] words = withHelpAsOption(args);
    CommandLine cellar = parser(terminal, commandsFor(words));
    cellar.getCommandSpec().version("cellar " + version());
    cellar
        .setUsageHelpWidth(100)
        .setOut(new PrintWriter(terminal.out(), true, UTF_8))
        .setErr(new PrintWriter(terminal.err(), true, UTF_8))
        .setExecutionStrategy(
            parsed -> VerbHelp.print(parsed) ? 0 : new CommandLine.RunLast().execute(parsed))
        .setParameterExceptionHandler((e, _) -> reportUsage(e, terminal))
        .setExecutionExceptionHandler((e, _, _) -> reportFailure(e, terminal));
    int code = cellar.execute(words);
    try {
      StandardOutput.check(terminal.out()); // The help is printed past the terminal's own check.
      return code;
    } catch (OutputException e) {
      return code == 0 ? reportFailure(e, terminal) : code;
    }
  }

  /** The whole grammar, to look at and not to run. */
  static CommandLine everyCommand() {
    Terminal none = new Terminal(InputStream.nullInputStream(), System.out, System.err, false);
    return parser(none, COMMANDS);
  }

  private static CommandLine parser(Terminal terminal, List<Class<?>> commands) {
    CommandLine cellar = new CommandLine(new Main(terminal));
    commands.forEach(cellar::addSubcommand);
    return cellar
        .registerConverter(Path.class, LocalPath::of)
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true);
  }

  /** {@code cellar} and {@code cellar help put} mean {@code --help} and {@code put --help}. */
  private static String[] withHelpAsOption(String[] args) {
    return args.length > 0 && !args[0].equals("help")
        ? args
        : Stream.concat(Arrays.stream(args).skip(1), Stream.of("--help")).toArray(String[]::new);
  }

  /** Reading a command's options takes time and loads its classes, so the others are left out. */
  private static List<Class<?>> commandsFor(String[] args) {
    List<Class<?>> named =
        COMMANDS.stream()
            .filter(type -> type.getAnnotation(Command.class).name().equals(args[0]))
            .toList();
    return named.isEmpty() ? COMMANDS : named;
  }

  private static String version() {
    String version = Main.class.getPackage().getImplementationVersion();
    return version == null ? "(development build)" : version;
  }

  private static int reportUsage(ParameterException e, Terminal terminal) {
    List<String> guesses =
        e instanceof UnmatchedArgumentException unmatched ? unmatched.getSuggestions() : List.of();
    terminal.error(
        "%s%s (see '%s --help')"
            .formatted(
                e.getMessage(),
                guesses.isEmpty() ? "" : ". Did you mean " + guesses.getFirst() + "?",
                e.getCommandLine().getCommandSpec().qualifiedName()));
    return ExitCode.USAGE;
  }

  /** Prints what a command threw as one line, and gives the exit code. */
  private static int reportFailure(Exception thrown, Terminal terminal) {
    Throwable e = thrown;
    while ((e instanceof CompletionException || e instanceof UncheckedIOException)
        && e.getCause() != null) {
      e = e.getCause();
    }
    if (e instanceof OutputException output && output.brokenPipe && !output.afterChange) {
      return BROKEN_PIPE;
    }
    terminal.error(
        switch (e) {
          case NoSuchFileException missing -> missing.getFile() + ": no such file";
          case AccessDeniedException denied -> denied.getFile() + ": permission denied";
          default -> e.getMessage() == null ? e.toString() : e.getMessage();
        });
    if (System.getenv("CELLAR_DEBUG") != null) {
      thrown.printStackTrace(terminal.err());
    }
    return mayHaveWritten(thrown) ? OUTCOME_UNKNOWN : ExitCode.SOFTWARE;
  }

  /** Looks through every cause, so that rewording a failure cannot make it a certain one. */
  private static boolean mayHaveWritten(Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
        .anyMatch(e ->
            e instanceof OutcomeUnknownException
                || (e instanceof OutputException output && output.afterChange));
  }
}

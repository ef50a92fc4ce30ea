package dev.cellar.cli.data;

import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Where;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The option that takes any condition on a body. */
public final class WhereOption {
  @Option(
      names = "--where",
      paramLabel = "JSON",
      description = "A condition that the body must meet, such as '{\"fare\":{\"gt\":50}}'.")
  @Nullable String text;

  @Spec(Spec.Target.MIXEE)
  CommandSpec command;

  public Where parse() {
    try {
      return text == null ? Where.ALL : Where.parse(Json.parse(text));
    } catch (InvalidRequestException e) {
      throw new ParameterException(
          command.commandLine(),
          "--where takes JSON, such as '{\"fare\":{\"gt\":50}}': " + e.getMessage(),
          e);
    }
  }

  /** This condition and those in arguments such as {@code fare>=10}. */
  public Where and(List<String> arguments) {
    Where where = parse();
    return arguments.isEmpty()
        ? where
        : ConditionArgument.all(
                arguments.stream().map(it -> ConditionArgument.parse(it, command)).toList())
            .and(where);
  }

  /** Even a condition that any body meets refuses an absent cell, so none is added unasked. */
  Operation guard(Operation write) {
    return text == null ? write : write.where(parse());
  }
}

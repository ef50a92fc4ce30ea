package dev.cellar.cli.consuming;

import dev.cellar.api.Units;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.MessageQueue;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "queue",
    description = "Manage queues, and send and receive messages.",
    customSynopsis = {
      "cellar queue list",
      "       cellar queue create|show|set|pause|resume|dead|delete QUEUE [OPTIONS]",
      "       cellar queue send QUEUE [JSON|-] [--key KEY] [--id ID] [--delay TIME]",
      "       cellar queue erase QUEUE KEY",
      "       cellar queue consume QUEUE [OPTIONS] [-- COMMAND...]",
      "       cellar queue replay|discard QUEUE (ID... | --all)"
    },
    footer = PipeConsumer.FOOTER)
public final class QueueCommand extends SubscriptionCommand {
  @Option(names = "--partitions", paramLabel = "N", description = "How many it starts with.")
  @Nullable Integer partitions;

  @Option(names = "--key", description = "Messages with one key arrive in order.")
  @Nullable String key;

  @Option(names = "--id", description = "A deduplication id, remembered for 24 hours.")
  @Nullable String deduplicationId;

  @Option(
      names = "--delay",
      paramLabel = "TIME",
      description = "Hide the message for so long, up to 30d.")
  String delay = "0s";

  @Option(
      names = "--unordered",
      description = "Keep no order, so that any number of consumers can work.")
  boolean unordered;

  @Mixin PipeConsumer piping;

  @Override
  String backlog() {
    return "depth";
  }

  @Override
  int dispatch() throws IOException {
    if (verb.equals("list")) {
      requireAtMost(0);
      printAll(client.listQueues());
      return 0;
    }
    MessageQueue queue = client.queue(word(0, "QUEUE"));
    switch (verb) {
      case "create" -> {
        requireAtMost(1);
        GroupOptions settings = flags.options().ordered(!unordered);
        print(queue.create(partitions == null ? settings : settings.partitions(partitions)));
      }
      case "send" -> send(queue);
      case "erase" -> erase(queue);
      case "consume" -> {
        return piping.run(queue, words.subList(1, words.size()), terminal);
      }
      default -> {
        return shared(queue, 1);
      }
    }
    return 0;
  }

  private void erase(MessageQueue queue) {
    requireAtMost(2);
    String erased = word(1, "KEY");
    confirmation.ask(
        "Erase every message of the key '%s' from %s for good?".formatted(erased, queue.name()));
    long versions = queue.erase(erased);
    report(
        Map.of("versions", versions),
        (versions == 0 ? "Found no" : "Erased all") + " messages of the key '" + erased + "'");
  }

  private void send(MessageQueue queue) throws IOException {
    requireAtMost(2);
    Duration hidden = Duration.of(Units.DURATION.parse("--delay", delay), ChronoUnit.MICROS);
    Json body = terminal.readJson(words.size() == 2 ? words.get(1) : "-");
    MessageQueue.Sent sent = queue.send(key, body, deduplicationId, hidden);
    report(sent, sent.id() + (sent.repeated() ? " (sent earlier)" : ""));
  }
}

package dev.cellar.cli.consuming;

import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.MessageQueue;
import java.io.IOException;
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
      "       cellar queue send QUEUE [JSON|-] [--key KEY] [--id ID]",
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
        GroupOptions settings = flags.options();
        print(queue.create(partitions == null ? settings : settings.partitions(partitions)));
      }
      case "send" -> send(queue);
      case "consume" -> {
        return piping.run(queue, words.subList(1, words.size()), terminal);
      }
      default -> {
        return shared(queue, 1);
      }
    }
    return 0;
  }

  private void send(MessageQueue queue) throws IOException {
    requireAtMost(2);
    Json body = terminal.readJson(words.size() == 2 ? words.get(1) : "-");
    MessageQueue.Sent sent = queue.send(key, body, deduplicationId);
    report(sent, sent.id() + (sent.repeated() ? " (sent earlier)" : ""));
  }
}

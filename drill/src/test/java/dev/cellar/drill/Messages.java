package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.client.MessageQueue;
import dev.cellar.client.Written;
import dev.cellar.history.ClientCall;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.random.RandomGenerator;

/** A queue with a few keys, many senders and two consumers. */
final class Messages extends DatastoreExercise {
  private static final String NAME = "mail";
  private static final int KEYS = 6;

  private Consumption consumers;

  Messages() {
    super(NAME, DatastoreOptions.NONE);
  }

  /**
   * Each acknowledged message arrives, under one id, and none that was refused. None arrives first
   * after one of its key that was sent later.
   *
   * @param sends each has its message's key as its cell
   */
  static List<Violation> checkArrivals(List<ClientCall> sends, List<Change> arrivals) {
    Map<String, ClientCall> byBody = new HashMap<>();
    sends.stream()
        .filter(ClientCall::mayHaveWritten)
        .forEach(send -> byBody.put(send.value(), send));
    Map<String, String> ids = new HashMap<>();
    Map<String, Long> lastStarts = new HashMap<>();
    List<Violation> found = new ArrayList<>();
    for (Change message : arrivals) {
      ClientCall send = byBody.get(message.body().text());
      String firstId = ids.putIfAbsent(message.body().text(), message.id());
      if (send == null || !send.cell().equals(message.row())) {
        found.add(Violation.of(Check.QUEUE, "%s was refused or never sent", message));
      } else if (firstId == null) {
        long lastStart = lastStarts.merge(send.cell(), send.start(), Math::max);
        if (send.acknowledged() && send.end() < lastStart) {
          found.add(Violation.of(Check.QUEUE, "%s was overtaken", send));
        }
      } else if (!firstId.equals(message.id())) {
        found.add(Violation.of(Check.QUEUE, "%s was queued twice", send));
      }
    }
    sends.stream()
        .filter(send -> send.acknowledged() && !ids.containsKey(send.value()))
        .forEach(send -> found.add(Violation.of(Check.QUEUE, "%s never arrived", send)));
    return found;
  }

  @Override
  void create(CellarClient client) {
    MessageQueue queue = client.queue(NAME);
    queue.create(Consumption.OPTIONS.partitions(4));
    consumers = new Consumption(queue, journal());
  }

  @Override
  public Optional<String> movable() {
    return Optional.empty();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(5, 16, this::send);
    pacer.repeat(3, 2, consumers::step);
  }

  @Override
  List<Violation> check() {
    List<Violation> found = new ArrayList<>(consumers.drain(Check.QUEUE));
    found.addAll(checkArrivals(journal().calls(), consumers.received()));
    return found;
  }

  private void send(RandomGenerator random) {
    String key = "k" + random.nextInt(KEYS);
    Json body = Json.from(nextSerial());
    journal()
        .write(
            Journal.Intent.put(key, body),
            () -> new Written(0, 0, doors().any(random).queue(NAME).send(key, body).repeated()));
  }
}

package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import dev.cellar.history.ClientCall;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;

/**
 * A few cells under puts, gets and compare-and-sets, with strong reads put to every single node.
 */
final class Registers extends DatastoreExercise {
  static final String NAME = "registers";
  private static final int ROWS = 12;

  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();
  private final Map<String, Written> lastSeen = new ConcurrentHashMap<>();
  private final AtomicLong pinnedReads = new AtomicLong();
  private volatile String lastPut = "r0";

  Registers() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(15, 16, this::put);
    pacer.repeat(15, 16, this::compareAndSet);
    pacer.repeat(12, 16, this::get);
    pacer.repeat(30, 160, this::getFromOneNode);
  }

  @Override
  List<Violation> check() {
    http.close();
    return checkCells(finalHistory());
  }

  @Override
  List<Violation> coverage() {
    List<Violation> found = new ArrayList<>();
    found.addAll(Violation.unlessEnough("reads from single nodes", pinnedReads.get()));
    found.addAll(
        Violation.unlessEnough(
            "compare-and-sets that took effect",
            journal()
                .count(call ->
                    call.acknowledged() && call.kind() == ClientCall.Kind.COMPARE_AND_SET)));
    return found;
  }

  private void put(RandomGenerator random) {
    String row = anyRow(random);
    write(anyDoor(random), row, COLUMN, Json.from(nextSerial()))
        .ifPresent(written -> {
          lastSeen.put(row, written);
          lastPut = row;
        });
  }

  private void compareAndSet(RandomGenerator random) {
    String row = anyRow(random);
    Json body = Json.from(nextSerial());
    Written seen = lastSeen.get(row);
    WriteOptions condition =
        seen == null ? WriteOptions.NONE.ifAbsent() : WriteOptions.NONE.ifMatch(seen.position());
    // What it writes is left for a get to see, so that some of the next ones are refused.
    journal()
        .write(
            Journal.Intent.compareAndSet(
                Version.cell(row, COLUMN), body, seen == null ? 0 : seen.version()),
            () -> anyDoor(random).put(row, COLUMN, body, condition));
  }

  private void get(RandomGenerator random) {
    String row = anyRow(random);
    long start = System.nanoTime();
    Optional<Cell> cell = datastore().get(row, COLUMN);
    journal().read(start, Version.cell(row, COLUMN), cell);
    cell.ifPresent(it -> lastSeen.put(row, new Written(it.version(), it.position(), false)));
  }

  /**
   * Asks for the write that a deposed leader is least likely to know. It waits long and shares no
   * connection, so that such reads pile up at a frozen leader until it thaws.
   */
  private void getFromOneNode(RandomGenerator random) {
    String row = lastPut;
    String cell = Version.cell(row, COLUMN);
    URI uri = URI.create("http://" + doors().anyAddress(random) + Http.cell(NAME, row, COLUMN));
    long start = System.nanoTime();
    HttpResponse<String> reply;
    try {
      reply =
          http.send(
              HttpRequest.newBuilder(uri).timeout(Duration.ofSeconds(20)).build(),
              HttpResponse.BodyHandlers.ofString());
    } catch (IOException _) {
      return;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
    if (reply.statusCode() == 200) {
      journal()
          .read(
              start,
              new Version(
                  cell,
                  reply.headers().firstValueAsLong("Cellar-Version").orElseThrow(),
                  reply.body()));
      pinnedReads.incrementAndGet();
    } else if (reply.statusCode() == 404 && reply.body().contains("cell-not-found")) {
      journal().read(start, cell, Optional.empty());
    } else if (reply.statusCode() != 503 && reply.statusCode() != 429) {
      throw new IllegalStateException(uri + " answered " + reply.statusCode() + " " + reply.body());
    }
  }

  private static String anyRow(RandomGenerator random) {
    return "r" + random.nextInt(ROWS);
  }
}

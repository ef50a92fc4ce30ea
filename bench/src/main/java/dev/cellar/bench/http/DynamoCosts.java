package dev.cellar.bench.http;

import static dev.cellar.bench.rig.Checks.check;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Profiler;
import dev.cellar.bench.rig.Table;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Json;
import dev.cellar.item.WireForm;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The same puts, gets and row reads of trips through Cellar's own API and through DynamoDB's. */
@Command(name = "dynamo", description = "What DynamoDB's API costs the nodes beside Cellar's own.")
public final class DynamoCosts implements Runnable {
  private static final double TARGET = 1.3;
  private static final int CONNECTIONS = 16;
  private static final int ROW_TRIPS = 20;
  private static final int READ_TRIPS = 2000;

  private static final Trips TRIPS = new Trips(1, 1000);

  /** Each trip's members without the opening brace, so that keys can go before them. */
  private static final List<String> PLAIN =
      IntStream.range(0, READ_TRIPS).mapToObj(i -> json(i).substring(1)).toList();

  private static final List<String> TYPED =
      IntStream.range(0, READ_TRIPS)
          .mapToObj(i -> WireForm.fromStored(Bytes.utf8(json(i))).text().substring(1))
          .toList();

  private enum Job {
    PUT,
    GET,
    QUERY
  }

  /** Makes the call of a job for the trip with a number, and gives the answer. */
  private interface Api {
    String call(Wire wire, Job job, int number);
  }

  private record Side(String name, Api api, AtomicInteger stored) {}

  @Option(names = "--warm-up", paramLabel = "N", description = "Rounds that do not count")
  int warmUp = 5;

  @Option(names = "--rounds", paramLabel = "N", description = "The median round is reported.")
  int rounds = 5;

  @Option(names = "--seconds", paramLabel = "S", description = "For each job in a round")
  double seconds = 2;

  @Mixin Layout layout = new Layout();
  @Mixin Profiler profiler = new Profiler();

  @Override
  public void run() {
    System.out.println(layout);
    Side own = new Side("own", DynamoCosts::own, new AtomicInteger());
    Side dynamo = new Side("dynamo", DynamoCosts::dynamo, new AtomicInteger());
    Table table = new Table("Job", "Own API, node us", "DynamoDB's, node us", "Ratio", "Target");
    try (CellarRig rig = new CellarRig(layout, List.of("trips"))) {
      load(rig, List.of(own, dynamo));
      for (Job job : Job.values()) {
        double[][] micros = new double[rounds][];
        for (int round = -warmUp; round < rounds; round++) {
          double[] pair = {measure(rig, own, job), measure(rig, dynamo, job)};
          micros[Math.max(0, round)] = pair;
        }
        Arrays.sort(micros, (a, b) -> Double.compare(a[1] / a[0], b[1] / b[0]));
        double[] median = micros[rounds / 2];
        table.add(
            job.name().toLowerCase(Locale.ROOT),
            Table.number(median[0]),
            Table.number(median[1]),
            Table.ratio(median[1] / median[0]),
            "at most " + TARGET);
      }
    }
    System.out.println(table);
  }

  private static void load(CellarRig rig, List<Side> sides) {
    try (Wire wire = new Wire(rig.cluster().leader())) {
      send(
          wire,
          "CreateTable",
          """
          "BillingMode":"PAY_PER_REQUEST",
          "KeySchema":[{"AttributeName":"pk","KeyType":"HASH"},{"AttributeName":"sk","KeyType":"RANGE"}],
          "AttributeDefinitions":[{"AttributeName":"pk","AttributeType":"S"},{"AttributeName":"sk","AttributeType":"S"}]\
          """,
          0);
      for (Side side : sides) {
        while (side.stored.get() < READ_TRIPS) {
          side.api.call(wire, Job.PUT, side.stored.getAndIncrement());
        }
      }
    }
  }

  /** The nodes' processor time for one call. */
  private double measure(CellarRig rig, Side side, Job job) {
    rig.awaitWritten();
    String leader = rig.cluster().leader();
    List<Wire> wires = Stream.generate(() -> new Wire(leader)).limit(CONNECTIONS).toList();
    Calls.Call call =
        (caller, _) -> {
          if (job == Job.PUT) {
            side.api.call(wires.get(caller), job, side.stored.getAndIncrement());
          } else {
            int number = ThreadLocalRandom.current().nextInt(READ_TRIPS);
            check(true, side.api.call(wires.get(caller), job, number).contains(TRIPS.key(number)));
          }
          return 1;
        };
    try {
      Measured measured =
          profiler.during(
              side.name + "-" + job,
              rig,
              () ->
                  Measured.of(
                      () -> Calls.during(Calls.seconds(seconds), CONNECTIONS, call),
                      job == Job.PUT ? rig::awaitWritten : () -> {}));
      System.out.println(side.name + " " + job + ": " + measured);
      return measured.cpu().nodes();
    } finally {
      wires.forEach(Wire::close);
    }
  }

  private static String own(Wire wire, Job job, int number) {
    String row = "/v1/datastores/trips/rows/" + row(number);
    String cell = row + "/" + column(number);
    return switch (job) {
      case PUT ->
          wire.call(
              "PUT",
              cell,
              "{\"pk\":\""
                  + row(number)
                  + "\",\"sk\":\""
                  + column(number)
                  + "\","
                  + PLAIN.get(number % READ_TRIPS),
              "Content-Type: application/json",
              "Cellar-Request-Id: " + number);
      case GET -> wire.call("GET", cell, "");
      case QUERY -> wire.call("GET", row, "");
    };
  }

  private static String dynamo(Wire wire, Job job, int number) {
    String partition = "{\"S\":\"" + row(number) + "\"}";
    String key = "{\"pk\":" + partition + ",\"sk\":{\"S\":\"" + column(number) + "\"}";
    return switch (job) {
      case PUT ->
          send(wire, "PutItem", "\"Item\":" + key + "," + TYPED.get(number % READ_TRIPS), number);
      case GET -> send(wire, "GetItem", "\"Key\":" + key + "}", number);
      case QUERY ->
          send(
              wire,
              "Query",
              "\"KeyConditionExpression\":\"pk = :p\",\"ExpressionAttributeValues\":{\":p\":"
                  + partition
                  + "}",
              number);
    };
  }

  private static String send(Wire wire, String operation, String members, int id) {
    return wire.call(
        "POST",
        "/",
        "{\"TableName\":\"items\"," + members + "}",
        "Content-Type: application/x-amz-json-1.0",
        "X-Amz-Target: DynamoDB_20120810." + operation,
        "amz-sdk-invocation-id: " + id);
  }

  private static String row(int number) {
    return "rider-" + number / ROW_TRIPS;
  }

  private static String column(int number) {
    return "day-" + number % ROW_TRIPS;
  }

  private static String json(int number) {
    return Json.from(TRIPS.get(number)).text();
  }
}

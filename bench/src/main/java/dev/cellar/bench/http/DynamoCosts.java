package dev.cellar.bench.http;

import static dev.cellar.bench.rig.Checks.check;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Profiler;
import dev.cellar.bench.rig.Table;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.item.WireForm;
import dev.cellar.testkit.Cluster;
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

/** The same gets, queries and puts of trips through Cellar's own API and through DynamoDB's. */
@Command(name = "dynamo", description = "What DynamoDB's API costs the nodes beside Cellar's own.")
public final class DynamoCosts implements Runnable {
  private static final double TARGET = 1.3;
  private static final int CONNECTIONS = 16;
  private static final int QUERY_TRIPS = 100;
  private static final int READ_TRIPS = 2000;

  private static final Trips TRIPS = new Trips(1, READ_TRIPS / QUERY_TRIPS);

  /** Each trip's members without the opening brace, so that keys can go before them. */
  private static final List<String> PLAIN =
      IntStream.range(0, READ_TRIPS).mapToObj(i -> json(i).substring(1)).toList();

  private static final List<String> TYPED =
      IntStream.range(0, READ_TRIPS)
          .mapToObj(i -> WireForm.fromStored(Bytes.utf8(json(i))).text().substring(1))
          .toList();

  private static final String TABLE =
      """
      "BillingMode":"PAY_PER_REQUEST",
      "KeySchema":[{"AttributeName":"pk","KeyType":"HASH"},{"AttributeName":"sk","KeyType":"RANGE"}],
      "AttributeDefinitions":[{"AttributeName":"pk","AttributeType":"S"},{"AttributeName":"sk","AttributeType":"S"}]\
      """;

  private static final String INDEXED_TABLE =
      """
      "BillingMode":"PAY_PER_REQUEST",
      "KeySchema":[{"AttributeName":"id","KeyType":"HASH"}],
      "AttributeDefinitions":[{"AttributeName":"id","AttributeType":"S"},{"AttributeName":"driver","AttributeType":"N"}],
      "GlobalSecondaryIndexes":[{"IndexName":"by-driver","Projection":{"ProjectionType":"ALL"},
        "KeySchema":[{"AttributeName":"driver","KeyType":"HASH"}]}]\
      """;

  /** Puts come last, so that reads find the same amount of data on both sides. */
  private enum Job {
    GET,
    QUERY,
    INDEX_QUERY,
    PUT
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
    List<Side> sides =
        List.of(
            new Side("own", DynamoCosts::own, new AtomicInteger()),
            new Side("dynamo", DynamoCosts::dynamo, new AtomicInteger()));
    Table table = new Table("Job", "Own API, node us", "DynamoDB's, node us", "Ratio", "Target");
    try (CellarRig rig = new CellarRig(layout, List.of("trips", "indexed-trips"))) {
      load(rig, sides);
      for (Job job : Job.values()) {
        double[][] micros = new double[rounds][];
        for (int round = -warmUp; round < rounds; round++) {
          double[] pair = new double[2];
          int first = Math.floorMod(round, 2); // So that drift favours neither.
          pair[first] = measure(rig, sides.get(first), job);
          pair[1 - first] = measure(rig, sides.get(1 - first), job);
          micros[Math.max(0, round)] = pair;
        }
        Arrays.sort(micros, (a, b) -> Double.compare(a[1] / a[0], b[1] / b[0]));
        double[] median = micros[rounds / 2];
        table.add(
            job.name().toLowerCase(Locale.ROOT).replace('_', ' '),
            Table.number(median[0]),
            Table.number(median[1]),
            Table.ratio(median[1] / median[0]),
            "at most " + TARGET);
      }
    }
    System.out.println(table);
  }

  private static void load(CellarRig rig, List<Side> sides) {
    String leader = rig.cluster().leader();
    Index byDriver = rig.client().datastore("indexed-trips").index("by-driver");
    byDriver.create(IndexOptions.on(Trips.COLUMN, "driver"));
    Cluster.eventually().until(() -> byDriver.describe().ready());
    try (Wire wire = new Wire(leader)) {
      send(wire, "CreateTable", "items", TABLE, 0);
      send(wire, "CreateTable", "indexed-items", INDEXED_TABLE, 0);
    }
    var _ =
        Calls.inParallel(
            CONNECTIONS,
            caller -> {
              try (Wire wire = new Wire(leader)) {
                for (int number = caller; number < READ_TRIPS; number += CONNECTIONS) {
                  for (Side side : sides) {
                    side.api.call(wire, Job.PUT, side.stored.getAndIncrement());
                  }
                  putIndexed(wire, number);
                }
              }
              return caller;
            });
    try (Wire wire = new Wire(leader)) {
      for (Side side : sides) {
        for (Job job : List.of(Job.QUERY, Job.INDEX_QUERY)) {
          check(QUERY_TRIPS, side.api.call(wire, job, 0).split("\"notes\"", -1).length - 1);
        }
      }
    }
  }

  private static void putIndexed(Wire wire, int number) {
    wire.call(
        "PUT",
        "/v1/datastores/indexed-trips/rows/" + TRIPS.key(number) + "/" + Trips.COLUMN,
        "{" + PLAIN.get(number));
    send(wire, "PutItem", "indexed-items", "\"Item\":{" + TYPED.get(number), number);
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
      case INDEX_QUERY ->
          wire.call(
              "POST",
              "/v1/datastores/indexed-trips/indexes/by-driver/query",
              "{\"where\":{\"driver\":" + TRIPS.driver(number, 0) + "}}");
    };
  }

  private static String dynamo(Wire wire, Job job, int number) {
    String partition = "{\"S\":\"" + row(number) + "\"}";
    String key = "{\"pk\":" + partition + ",\"sk\":{\"S\":\"" + column(number) + "\"}";
    return switch (job) {
      case PUT ->
          send(
              wire,
              "PutItem",
              "items",
              "\"Item\":" + key + "," + TYPED.get(number % READ_TRIPS),
              number);
      case GET -> send(wire, "GetItem", "items", "\"Key\":" + key + "}", number);
      case INDEX_QUERY ->
          send(
              wire,
              "Query",
              "indexed-items",
              "\"IndexName\":\"by-driver\",\"KeyConditionExpression\":\"driver = :d\","
                  + "\"ExpressionAttributeValues\":{\":d\":{\"N\":\""
                  + TRIPS.driver(number, 0)
                  + "\"}}",
              number);
      case QUERY ->
          send(
              wire,
              "Query",
              "items",
              "\"KeyConditionExpression\":\"pk = :p\",\"ExpressionAttributeValues\":{\":p\":"
                  + partition
                  + "}",
              number);
    };
  }

  private static String send(Wire wire, String operation, String table, String members, int id) {
    return wire.call(
        "POST",
        "/",
        "{\"TableName\":\"" + table + "\"," + members + "}",
        "Content-Type: application/x-amz-json-1.0",
        "X-Amz-Target: DynamoDB_20120810." + operation,
        "amz-sdk-invocation-id: " + id);
  }

  private static String row(int number) {
    return "rider-" + number / QUERY_TRIPS;
  }

  private static String column(int number) {
    return "day-" + number % QUERY_TRIPS;
  }

  private static String json(int number) {
    return Json.from(TRIPS.get(number)).text();
  }
}

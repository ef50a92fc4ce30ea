package dev.cellar.bench.operations;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;
import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.CpuTimes;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Table;
import dev.cellar.client.Datastore;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.UnavailableException;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Each cost is measured on little and on much, and should be flat or logarithmic. */
@Command(
    name = "growth",
    description = "Costs that could grow with history, deletes, indexes and datastores.")
public final class GrowingCosts implements Runnable {
  private static final int INDEXES = 20;

  /** A write under all those indexes, as a multiple of one under none. */
  private static final int INDEXES_LIMIT = 5;

  /** One round of writes is over before the nodes have compiled their code. */
  private static final int WARM_ROUNDS = 3;

  private static final String FLAT = "flat or logarithmic";

  private static final int FEW_DATASTORES = 50;

  /** This many creations are timed at each end. */
  private static final int TIMED_CREATIONS = 20;

  enum Part {
    READS,
    INDEXES,
    DATASTORES
  }

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "PART",
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Some of: reads, indexes, datastores")
  List<Part> only = List.of(Part.values());

  @Option(
      names = "--cells",
      paramLabel = "N",
      description = "The large size. The small one is a tenth of it.")
  int cells = 100_000;

  @Option(
      names = "--datastores",
      paramLabel = "N",
      description = "The large number, 70 at least. The small one is 50.")
  int datastores = 2000;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "For each read. An idle node is watched five times as long.")
  double seconds = 2;

  @Mixin Layout layout = new Layout();

  private final Table table = new Table("What", "Sizes", "Small", "Large", "Ratio", "Target");

  @Override
  public void run() {
    System.out.println(layout);
    String created = "";
    try (CellarRig rig = new CellarRig(layout, List.of())) {
      if (only.contains(Part.READS)) {
        Stream.of(GrowingRead.values()).forEach(read -> reads(rig, read));
      }
      if (only.contains(Part.INDEXES)) {
        for (int round = 0; round < WARM_ROUNDS; round++) {
          writeMillis(rig, 0, cells / 10);
          writeMillis(rig, INDEXES, cells / 10);
        }
        add(
            "A write in a batch, until it is indexed, by indexes",
            0,
            INDEXES,
            writeMillis(rig, 0, cells),
            writeMillis(rig, INDEXES, cells),
            " ms",
            INDEXES_LIMIT + " at most");
      }
      if (only.contains(Part.DATASTORES)) {
        created = datastores(rig);
      }
    }
    System.out.println(table + created);
  }

  /** A strong query waits for all earlier writes, even if it finds nothing. */
  static void awaitIndexed(Index index, String field) {
    eventually()
        .atMost(Duration.ofMinutes(10))
        .ignoreException(UnavailableException.class)
        .until(() -> index.query(Query.where(field, -1)).page(null).items().isEmpty());
  }

  private void reads(CellarRig rig, GrowingRead read) {
    readMillis(rig, read, cells / 10); // Warms the nodes.
    add(
        read.title(),
        cells / 10,
        cells,
        readMillis(rig, read, cells / 10),
        readMillis(rig, read, cells),
        " ms",
        FLAT);
  }

  private double readMillis(CellarRig rig, GrowingRead read, int size) {
    return onNewDatastore(
        rig,
        datastore -> {
          Runnable call = read.prepare(datastore, size);
          rig.awaitWritten();
          return Calls.during(
                  Calls.seconds(seconds),
                  1,
                  (_, _) -> {
                    call.run();
                    return 1;
                  })
              .millisAt(50);
        });
  }

  /** A few thousand writes would be answered before most had reached a database. */
  private double writeMillis(CellarRig rig, int indexes, int count) {
    List<String> fields = IntStream.range(0, INDEXES).mapToObj(field -> "f" + field).toList();
    List<String> indexed = fields.subList(0, indexes);
    return onNewDatastore(
        rig,
        datastore -> {
          indexed.forEach(field -> datastore.index(field).create(IndexOptions.on(COLUMN, field)));
          indexed.forEach(
              field -> eventually().until(() -> datastore.index(field).describe().ready()));
          rig.awaitWritten();
          SplittableRandom random = new SplittableRandom(1);
          Supplier<Calls> calls =
              () ->
                  Calls.times(
                      1,
                      1,
                      (_, _) -> {
                        CellarRig.write(
                            datastore,
                            count,
                            _ ->
                                Operation.put(
                                    Long.toHexString(random.nextLong()),
                                    COLUMN,
                                    Json.from(
                                        fields.stream()
                                            .collect(
                                                Collectors.toMap(
                                                    field -> field, _ -> random.nextInt(count))))));
                        indexed.forEach(field -> awaitIndexed(datastore.index(field), field));
                        return count;
                      });
          Measured writes = Measured.of(calls, rig::awaitWritten);
          System.out.printf("%,d writes under %d indexes: %s%n", count, indexes, writes);
          return 1e3 / writes.perSecond();
        });
  }

  /** Adds the rows for creating and for idling, and returns a line on the whole time. */
  private String datastores(CellarRig rig) {
    double idleWithNone = idlePercent(rig);
    Calls first = create(rig, 0, FEW_DATASTORES - TIMED_CREATIONS);
    Calls few = create(rig, FEW_DATASTORES - TIMED_CREATIONS, FEW_DATASTORES);
    Calls more = create(rig, FEW_DATASTORES, datastores - TIMED_CREATIONS);
    Calls many = create(rig, datastores - TIMED_CREATIONS, datastores);
    check(datastores, rig.client().listDatastores().stream().count(), "datastores");
    add(
        "Creating a datastore, by datastores",
        FEW_DATASTORES,
        datastores,
        few.millisAt(50),
        many.millisAt(50),
        " ms",
        FLAT);
    add(
        "An idle node's share of a core, by datastores",
        0,
        datastores,
        idleWithNone,
        idlePercent(rig),
        "%",
        "under 5%");
    long millis =
        Stream.of(first, few, more, many).mapToLong(calls -> calls.elapsed().toMillis()).sum();
    return "\nOne caller created %,d datastores in %.1f s. The target is 2,000 in 60 s."
        .formatted(datastores, millis / 1e3);
  }

  private static Calls create(CellarRig rig, int from, int to) {
    return Calls.times(
        to - from,
        1,
        (_, number) -> {
          rig.client().createDatastore("d" + (from + number));
          return 1;
        });
  }

  private double idlePercent(CellarRig rig) {
    return CpuTimes.percentWhileIdle(Calls.seconds(5 * seconds)).nodes()
        / rig.cluster().addresses().size();
  }

  private static double onNewDatastore(CellarRig rig, ToDoubleFunction<Datastore> measure) {
    rig.client().createDatastore("cells");
    double figure = measure.applyAsDouble(rig.client().datastore("cells"));
    rig.client().dropDatastore("cells");
    return figure;
  }

  private void add(
      String what,
      int smallSize,
      int largeSize,
      double small,
      double large,
      String unit,
      String target) {
    System.out.println(
        what + ": " + Table.number(small) + unit + ", " + Table.number(large) + unit);
    table.add(
        what,
        "%,d and %,d".formatted(smallSize, largeSize),
        Table.number(small) + unit,
        Table.number(large) + unit,
        Table.ratio(large / small),
        target);
  }
}

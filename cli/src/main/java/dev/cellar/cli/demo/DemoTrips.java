package dev.cellar.cli.demo;

import dev.cellar.cli.CommandException;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Made-up taxi trips, each fixed by its number, so that what is stored can be checked. */
final class DemoTrips {
  static final String INDEX = "by-driver";
  static final int DRIVER = 42;

  private static final List<String> CITIES =
      List.of("Lagos", "Lisbon", "Osaka", "Pune", "São Paulo", "Toronto");

  private record Driver(int id) {}

  private record Trip(String city, Driver driver, int passengers, BigDecimal km, BigDecimal fare) {}

  private final Datastore datastore;
  private int count;

  DemoTrips(Datastore datastore) {
    this.datastore = datastore;
  }

  static String row(int number) {
    return "trip-" + number;
  }

  /** Returns once every one is acknowledged. */
  void write(int more) {
    List<Operation> puts =
        IntStream.rangeClosed(count + 1, count + more)
            .mapToObj(number -> Operation.put(row(number), "BASE", body(number), WriteOptions.NONE))
            .toList();
    datastore.batch(puts).forEach(Result::written);
    count += more;
  }

  /** Reads everything back, and returns how many trips there are if each is just as written. */
  int verify() {
    Map<String, Cell> stored =
        datastore.scan().stream().collect(Collectors.toMap(Cell::row, cell -> cell));
    for (int number = 1; number <= count; number++) {
      Cell cell = stored.get(row(number));
      if (cell == null || cell.version() != 1 || !cell.body().equals(body(number))) {
        throw new CommandException(row(number) + " is not as it was written: " + cell);
      }
    }
    return count;
  }

  /** Queries one driver's trips, and returns how many there are if they are the right ones. */
  int verifyDriver() {
    List<String> found =
        datastore.index(INDEX).query(Query.where("driver.id", DRIVER)).stream()
            .map(Cell::row)
            .toList();
    List<String> expected =
        IntStream.rangeClosed(1, count)
            .boxed()
            .filter(number -> trip(number).driver().id() == DRIVER)
            .sorted(
                Comparator.comparing((Integer number) -> trip(number).fare())
                    .thenComparing(DemoTrips::row))
            .map(DemoTrips::row)
            .toList();
    if (!found.equals(expected)) {
      throw new CommandException("the index found " + found + ", not " + expected);
    }
    return found.size();
  }

  private static Json body(int number) {
    return Json.from(trip(number));
  }

  private static Trip trip(int number) {
    SplittableRandom random = new SplittableRandom(number);
    int hectometres = random.nextInt(5, 250);
    return new Trip(
        CITIES.get(random.nextInt(CITIES.size())),
        new Driver(random.nextInt(1, 200)),
        random.nextInt(1, 5),
        BigDecimal.valueOf(hectometres, 1),
        BigDecimal.valueOf(300 + 15L * hectometres, 2));
  }
}

package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Query;
import dev.cellar.drill.Searches.Search;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;

/** Trips that change city or are deleted, and strong queries for the city that one just got. */
final class Lookups extends DatastoreExercise {
  static final String NAME = "trips";
  private static final int ROWS = 60;
  private static final List<String> CITIES =
      List.of("Accra", "Bern", "Cusco", "Delhi", "Essen", "Fez", "Graz", "Hue");

  private final Queue<Search> searches = new ConcurrentLinkedQueue<>();

  record Trip(long serial, String city) {}

  Lookups() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    index().create(IndexOptions.on(COLUMN, "city"));
    Cluster.eventually().until(() -> index().describe().ready());
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(8, 16, this::change);
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough(
        "queries with hits", searches.stream().filter(it -> !it.hits().isEmpty()).count());
  }

  @Override
  List<Violation> check() {
    List<Violation> found = new ArrayList<>();
    List<Version> hits = CITIES.stream().flatMap(city -> search(city).stream()).toList();
    found.addAll(
        Searches.againstScan(hits, datastore().scan().stream().map(Versions::of).toList()));
    List<Version> stored = finalHistory();
    found.addAll(checkCells(stored));
    found.addAll(Searches.check(searches, journal().calls(), stored));
    // Queries hide entries that point to nothing, so only this shows them.
    index().verify().stream()
        .flatMap(page -> page.stray().stream())
        .forEach(row -> found.add(Violation.of(Check.INDEX, "%s has a stray entry", row)));
    return found;
  }

  @Override
  public String summary() {
    return super.summary() + "; " + searches.size() + " strong queries";
  }

  private void change(RandomGenerator random) {
    String city = CITIES.get(random.nextInt(CITIES.size()));
    Json body = random.nextInt(8) == 0 ? null : Json.from(new Trip(nextSerial(), city));
    write(datastore(), "t" + random.nextInt(ROWS), COLUMN, body);
    if (random.nextBoolean()) {
      search(city);
    }
  }

  private List<Version> search(String city) {
    long start = System.nanoTime();
    List<Version> hits =
        index().query(Query.where("city", city)).stream().map(Versions::of).toList();
    Search search = new Search(city, start, System.nanoTime(), hits);
    searches.add(search);
    journal().note(search);
    hits.forEach(hit -> journal().read(start, hit));
    return hits;
  }

  private Index index() {
    return datastore().index("by-city");
  }
}

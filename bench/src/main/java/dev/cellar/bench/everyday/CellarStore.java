package dev.cellar.bench.everyday;

import static dev.cellar.bench.rig.Trips.COLUMN;
import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.api.ShardKeys;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Trip;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ChangePage;
import dev.cellar.client.Datastore;
import dev.cellar.client.From;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.Result;
import dev.cellar.client.UniqueViolationException;
import dev.cellar.client.Update;
import dev.cellar.client.Where;
import dev.cellar.testkit.Operator;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** The jobs' calls on Cellar, through the Java client at its default settings. */
final class CellarStore implements Store {
  private static final String INDEX = "by-driver";

  private final CellarRig rig;
  private final Map<Integer, CellarClient> clients = new HashMap<>();

  CellarStore(CellarRig rig) {
    this.rig = rig;
  }

  @Override
  public Session open(int caller, String datastore) {
    CellarClient client = clients.computeIfAbsent(caller, _ -> rig.connect());
    Datastore trips = client.datastore(datastore);
    trips.get("connect", COLUMN);
    return new CellarSession(rig, client, trips);
  }

  @Override
  public void awaitWritten() {
    rig.awaitWritten();
  }

  @Override
  public void close() {
    clients.values().forEach(CellarClient::close);
    rig.close();
  }

  private record Body(String key, Json json) implements Found {
    static Body of(Cell cell) {
      return new Body(cell.row(), cell.body());
    }

    @Override
    public Trip trip() {
      return json.as(Trip.class);
    }
  }

  private record CellarSession(CellarRig rig, CellarClient client, Datastore trips)
      implements Session {
    @Override
    public void insert(Trip trip) {
      trips.put(trip.id(), COLUMN, Json.from(trip));
    }

    @Override
    public void insertAll(List<Trip> batch) {
      trips
          .batch(
              batch.stream()
                  .map(trip -> Operation.put(trip.id(), COLUMN, Json.from(trip)))
                  .toList())
          .forEach(Result::written);
    }

    @Override
    public void replace(Trip trip) {
      insert(trip);
    }

    @Override
    public Trip get(String key) {
      return Body.of(trips.get(key, COLUMN).orElseThrow()).trip();
    }

    @Override
    public void increment(String counter) {
      trips.update(counter, COLUMN, Update.of().incr("n", 1));
    }

    @Override
    public long counter(String counter) {
      return trips.get(counter, COLUMN).orElseThrow().body().tree().required("n").asLong();
    }

    @Override
    public void openAccounts(List<String> accounts, long balance) {
      Json body = Json.from(Map.of("balance", balance));
      trips
          .batch(accounts.stream().map(key -> Operation.put(key, COLUMN, body)).toList())
          .forEach(Result::written);
    }

    @Override
    public void transfer(String from, String to, long amount) {
      client.transact(
          List.of(
              Operation.update(from, COLUMN, Update.of().incr("balance", -amount))
                  .where(Where.gte("balance", amount))
                  .in(trips.name()),
              Operation.update(to, COLUMN, Update.of().incr("balance", amount)).in(trips.name())));
    }

    @Override
    public Map<String, Long> balances(List<String> accounts) {
      return trips.batch(accounts.stream().map(key -> Operation.get(key, COLUMN)).toList()).stream()
          .map(result -> result.cell().orElseThrow())
          .collect(
              Collectors.toMap(Cell::row, cell -> cell.body().tree().required("balance").asLong()));
    }

    @Override
    public List<List<String>> apart(List<String> keys) {
      NavigableMap<String, String> shards = new TreeMap<>();
      new Operator(rig.cluster())
          .partitions(trips.name())
          .forEach(it -> shards.put(it.required("from").asText(), it.required("shard").asText()));
      String one = shards.firstEntry().getValue();
      return List.copyOf(
          keys.stream()
              .collect(
                  Collectors.partitioningBy(key -> {
                    String token = HexFormat.of().formatHex(ShardKeys.hash(key.getBytes(UTF_8)));
                    return shards.floorEntry(token).getValue().equals(one);
                  }))
              .values());
    }

    @Override
    public String createUnique() {
      String name = trips.name() + "-unique";
      client.createDatastore(name);
      Index index = client.datastore(name).index("by-notes");
      index.createUnique(IndexOptions.on(COLUMN, "notes"));
      eventually().until(() -> index.describe().ready());
      return name;
    }

    @Override
    public boolean refuses(Trip trip) {
      try {
        insert(trip);
        return false;
      } catch (UniqueViolationException _) {
        return true;
      }
    }

    /** The client's own wait asks ever more rarely, and would add up to a quarter. */
    @Override
    public void buildIndex(List<String> fields) {
      Index index = trips.index(INDEX);
      index.create(IndexOptions.on(COLUMN, fields.toArray(String[]::new)));
      eventually().atMost(Duration.ofHours(1)).until(() -> index.describe().ready());
    }

    @Override
    public void dropIndex() {
      trips.index(INDEX).drop();
    }

    @Override
    public void query(int driver, Consumer<Found> each) {
      trips
          .index(INDEX)
          .query(Query.where("driver", driver))
          .forEach(cell -> each.accept(Body.of(cell)));
    }

    @Override
    public void latest(int driver, int count, Consumer<Found> each) {
      Query latestFirst = Query.where("driver", driver).descending(true).pageSize(count);
      trips
          .index(INDEX)
          .query(latestFirst)
          .page(null)
          .items()
          .forEach(cell -> each.accept(Body.of(cell)));
    }

    @Override
    public void scan(Consumer<Found> each) {
      trips.scan().forEach(cell -> each.accept(Body.of(cell)));
    }

    @Override
    public long count(String payment, double fare) {
      return trips.count(dearer(payment, fare));
    }

    @Override
    public void find(String payment, double fare, Consumer<Found> each) {
      trips.find(dearer(payment, fare)).forEach(cell -> each.accept(Body.of(cell)));
    }

    @Override
    public void readFeed(int count, Consumer<Found> each) {
      for (ChangePage page : trips.changes().readAll(From.START)) {
        page.changes().forEach(change -> each.accept(new Body(change.row(), change.body())));
      }
    }

    private static Where dearer(String payment, double fare) {
      return Where.eq("payment", payment).and(Where.gt("fare", fare));
    }
  }
}

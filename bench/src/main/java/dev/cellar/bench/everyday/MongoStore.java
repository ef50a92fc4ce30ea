package dev.cellar.bench.everyday;

import static dev.cellar.bench.rig.Checks.check;
import static java.util.Objects.requireNonNull;

import com.mongodb.ErrorCategory;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoWriteException;
import com.mongodb.ReadConcern;
import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.Sorts;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.Updates;
import dev.cellar.bench.rig.MongoRig;
import dev.cellar.bench.rig.Trip;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.bson.BsonTimestamp;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.bson.codecs.Codec;
import org.bson.conversions.Bson;

/** The jobs' calls on MongoDB, through its synchronous driver. */
final class MongoStore implements Store {
  private static final Codec<Trip> CODEC =
      MongoClientSettings.getDefaultCodecRegistry().get(Trip.class);
  private static final String INDEX = "by-driver";

  private static final TransactionOptions SNAPSHOT_AND_MAJORITY =
      TransactionOptions.builder()
          .readConcern(ReadConcern.SNAPSHOT)
          .writeConcern(WriteConcern.MAJORITY.withJournal(true))
          .build();

  private final MongoRig rig;
  private final Map<Integer, MongoClient> clients = new HashMap<>();

  /**
   * When each collection was made. A change stream from earlier would read other collections' log.
   */
  private final Map<String, BsonTimestamp> made = new HashMap<>();

  MongoStore(MongoRig rig) {
    this.rig = rig;
  }

  @Override
  public Session open(int caller, String datastore) {
    MongoClient client = clients.computeIfAbsent(caller, _ -> rig.connect());
    MongoCollection<Document> trips = MongoRig.collection(client, datastore);
    BsonTimestamp start = made.computeIfAbsent(datastore, this::create);
    trips.find(Filters.eq("connect")).first();
    return new MongoSession(client, trips.withDocumentClass(Trip.class), start);
  }

  @Override
  public void awaitWritten() {
    rig.awaitWritten();
  }

  @Override
  public void close() {
    clients.values().forEach(MongoClient::close);
    rig.close();
  }

  private BsonTimestamp create(String collection) {
    return rig.client()
        .getDatabase("bench")
        .runCommand(new Document("create", collection))
        .get("operationTime", BsonTimestamp.class);
  }

  private record Raw(RawBsonDocument document) implements Found {
    @Override
    public String key() {
      return document.getString("_id").getValue();
    }

    @Override
    public Trip trip() {
      return document.decode(CODEC);
    }
  }

  private record MongoSession(MongoClient client, MongoCollection<Trip> trips, BsonTimestamp start)
      implements Session {
    @Override
    public void insert(Trip trip) {
      trips.insertOne(trip);
    }

    @Override
    public void insertAll(List<Trip> batch) {
      trips.insertMany(batch, new InsertManyOptions().ordered(false));
    }

    @Override
    public void replace(Trip trip) {
      trips.replaceOne(Filters.eq(trip.id()), trip);
    }

    @Override
    public Trip get(String key) {
      return requireNonNull(trips.find(Filters.eq(key)).first(), key);
    }

    @Override
    public void increment(String counter) {
      trips.updateOne(Filters.eq(counter), Updates.inc("n", 1L), new UpdateOptions().upsert(true));
    }

    @Override
    public long counter(String counter) {
      return requireNonNull(trips.find(Filters.eq(counter), Document.class).first()).getLong("n");
    }

    @Override
    public void openAccounts(List<String> accounts, long balance) {
      trips
          .withDocumentClass(Document.class)
          .insertMany(
              accounts.stream()
                  .map(key -> new Document("_id", key).append("balance", balance))
                  .toList());
    }

    /** Both updates go in one request, and the commit in a second. */
    @Override
    public void transfer(String from, String to, long amount) {
      List<UpdateOneModel<Trip>> updates =
          List.of(
              new UpdateOneModel<>(
                  Filters.and(Filters.eq(from), Filters.gte("balance", amount)),
                  Updates.inc("balance", -amount)),
              new UpdateOneModel<>(Filters.eq(to), Updates.inc("balance", amount)));
      try (ClientSession session = client.startSession()) {
        session.withTransaction(
            () -> {
              check(2, trips.bulkWrite(session, updates).getModifiedCount(), "accounts changed");
              return true;
            },
            SNAPSHOT_AND_MAJORITY);
      }
    }

    @Override
    public Map<String, Long> balances(List<String> accounts) {
      Map<String, Long> balances = new HashMap<>();
      trips
          .find(Filters.in("_id", accounts), Document.class)
          .forEach(account -> balances.put(account.getString("_id"), account.getLong("balance")));
      return balances;
    }

    @Override
    public List<List<String>> apart(List<String> keys) {
      return List.of(keys.subList(0, keys.size() / 2), keys.subList(keys.size() / 2, keys.size()));
    }

    @Override
    public String createUnique() {
      String name = trips.getNamespace().getCollectionName() + "-unique";
      MongoRig.collection(client, name)
          .createIndex(Indexes.ascending("notes"), new IndexOptions().unique(true));
      return name;
    }

    @Override
    public boolean refuses(Trip trip) {
      try {
        insert(trip);
        return false;
      } catch (MongoWriteException e) {
        return e.getError().getCategory() == ErrorCategory.DUPLICATE_KEY;
      }
    }

    @Override
    public void buildIndex(List<String> fields) {
      trips.createIndex(Indexes.ascending(fields), new IndexOptions().name(INDEX));
    }

    @Override
    public void dropIndex() {
      trips.dropIndex(INDEX);
    }

    @Override
    public void query(int driver, Consumer<Found> each) {
      find(Filters.eq("driver", driver), each);
    }

    @Override
    public void latest(int driver, int count, Consumer<Found> each) {
      trips
          .find(Filters.eq("driver", driver), RawBsonDocument.class)
          .sort(Sorts.descending("pickup"))
          .limit(count)
          .forEach(document -> each.accept(new Raw(document)));
    }

    @Override
    public void scan(Consumer<Found> each) {
      find(Filters.empty(), each);
    }

    @Override
    public long count(String payment, double fare) {
      return trips.countDocuments(dearer(payment, fare));
    }

    @Override
    public void find(String payment, double fare, Consumer<Found> each) {
      find(dearer(payment, fare), each);
    }

    @Override
    public void readFeed(int count, Consumer<Found> each) {
      try (MongoCursor<RawBsonDocument> changes =
          trips
              .watch()
              .startAtOperationTime(start)
              .withDocumentClass(RawBsonDocument.class)
              .cursor()) {
        for (int read = 0; read < count; read++) {
          each.accept(new Raw((RawBsonDocument) changes.next().getDocument("fullDocument")));
        }
      }
    }

    /** The default batches suit both uses: 101 documents first, and then 16 MiB at a time. */
    private void find(Bson filter, Consumer<Found> each) {
      trips.find(filter, RawBsonDocument.class).forEach(document -> each.accept(new Raw(document)));
    }

    private static Bson dearer(String payment, double fare) {
      return Filters.and(Filters.eq("payment", payment), Filters.gt("fare", fare));
    }
  }
}

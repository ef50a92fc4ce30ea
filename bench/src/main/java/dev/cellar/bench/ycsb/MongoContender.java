package dev.cellar.bench.ycsb;

import static com.mongodb.client.model.Filters.eq;
import static java.util.Objects.requireNonNull;

import com.mongodb.client.MongoCollection;
import dev.cellar.bench.rig.MongoRig;
import java.util.HashMap;
import java.util.Map;
import org.bson.Document;

/** MongoDB, through one client that all threads share. */
final class MongoContender implements Contender, Contender.Session {
  private final MongoRig rig;
  private final MongoCollection<Document> records;

  MongoContender(int copies) {
    rig = new MongoRig(copies);
    records = MongoRig.collection(rig.client(), "records");
  }

  @Override
  public Session open() {
    return this;
  }

  @Override
  public Map<String, String> read(String key) {
    Map<String, String> record = new HashMap<>();
    requireNonNull(records.find(eq(key)).first())
        .forEach((name, value) -> record.put(name, (String) value));
    record.remove("_id");
    return record;
  }

  @Override
  public void write(String key, Map<String, String> record, boolean isNew) {
    Document document = new Document(record).append("_id", key);
    if (isNew) {
      records.insertOne(document);
    } else if (records.replaceOne(eq(key), document).getMatchedCount() != 1) {
      throw new IllegalStateException("no record " + key);
    }
  }

  @Override
  public void close() {
    rig.close();
  }
}

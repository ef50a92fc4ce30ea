package dev.cellar.bench;

import static com.mongodb.client.model.Filters.eq;
import static dev.cellar.testkit.Cluster.eventually;
import static java.util.Objects.requireNonNull;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bson.Document;

/**
 * A MongoDB replica set. Writes are journaled on a majority. Reads go to the primary at the default
 * concern, which promises less than Cellar's strong reads do.
 */
final class MongoContender implements Contender, Contender.Session {
  private final List<ChildProcess> servers = new ArrayList<>();
  private final List<Path> folders = new ArrayList<>();
  private final MongoClient client;
  private final MongoCollection<Document> records;

  MongoContender(int copies) {
    List<String> addresses = new ArrayList<>();
    List<Document> members = new ArrayList<>();
    for (int copy = 0; copy < copies; copy++) {
      int port = Ports.pair();
      Path folder = Folders.temporary("mongo");
      folders.add(folder);
      servers.add(
          ChildProcess.start(
              List.of(
                  "mongod",
                  "--dbpath=" + folder,
                  "--bind_ip=127.0.0.1",
                  "--port=" + port,
                  "--nounixsocket",
                  "--quiet",
                  "--wiredTigerCacheSizeGB=1",
                  "--replSet=bench"),
              folder.resolve("log")));
      addresses.add("127.0.0.1:" + port);
      members.add(new Document("_id", copy).append("host", addresses.getLast()));
    }
    try (MongoClient first =
        MongoClients.create("mongodb://" + addresses.getFirst() + "/?directConnection=true")) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(() ->
              first
                  .getDatabase("admin")
                  .runCommand(
                      new Document(
                          "replSetInitiate",
                          new Document("_id", "bench").append("members", members))));
    }
    client =
        MongoClients.create(
            "mongodb://" + String.join(",", addresses) + "/?replicaSet=bench&maxPoolSize=1000");
    records =
        client
            .getDatabase("bench")
            .getCollection("records")
            .withWriteConcern(WriteConcern.MAJORITY.withJournal(true));
    // Every member takes this one, so none is still starting when the clock does.
    records.withWriteConcern(new WriteConcern(copies)).insertOne(new Document("_id", "elected"));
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
    client.close();
    ChildProcess.killAll(servers);
    folders.forEach(Folders::delete);
  }
}

package dev.cellar.bench.rig;

import static dev.cellar.testkit.Cluster.eventually;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;

/**
 * A MongoDB replica set. Writes are journalled on a majority. Reads go to the primary at the
 * default concern, which promises less than Cellar's strong reads do.
 */
public final class MongoRig implements AutoCloseable {
  private final List<ChildProcess> servers = new ArrayList<>();
  private final List<Path> folders = new ArrayList<>();
  private final List<String> addresses = new ArrayList<>();
  private final MongoClient client;

  public MongoRig(int copies) {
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
                  "--oplogSize=8192", // Megabytes. The change feed reads the whole load from it.
                  "--replSet=bench"),
              folder.resolve("log")));
      addresses.add("127.0.0.1:" + port);
      members.add(new Document("_id", copy).append("host", addresses.getLast()));
    }
    Document initiate =
        new Document("replSetInitiate", new Document("_id", "bench").append("members", members));
    try (MongoClient first =
        MongoClients.create("mongodb://" + addresses.getFirst() + "/?directConnection=true")) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(() -> first.getDatabase("admin").runCommand(initiate));
    }
    client = connect();
    awaitWritten();
  }

  public static MongoCollection<Document> collection(MongoClient client, String name) {
    return client.getDatabase("bench").getCollection(name);
  }

  /** A client that is closed with the rig. */
  public MongoClient client() {
    return client;
  }

  /** A new client, for the caller to close. */
  public MongoClient connect() {
    return MongoClients.create(
        "mongodb://"
            + String.join(",", addresses)
            + "/?replicaSet=bench&maxPoolSize=1000&w=majority&journal=true");
  }

  /** Waits until every member has applied all that was acknowledged so far. */
  public void awaitWritten() {
    collection(client, "marks")
        .withWriteConcern(new WriteConcern(addresses.size()).withJournal(true))
        .insertOne(new Document());
  }

  @Override
  public void close() {
    client.close();
    ChildProcess.killAll(servers);
    folders.forEach(Folders::delete);
  }
}

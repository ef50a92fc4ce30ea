package dev.cellar.bench;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.ProcessCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Cellar at default settings in a 512 MB heap, with one process and one mysqld for each copy. */
final class CellarContender implements Contender, Contender.Session {
  private static final TypeReference<Map<String, String>> RECORD = new TypeReference<>() {};

  private final List<DatabaseServer> servers = new ArrayList<>();
  private final ProcessCluster cluster;
  private final CellarClient client;
  private final Datastore records;

  CellarContender(int copies) {
    cluster = new ProcessCluster(Servers.nodeFlags().toArray(String[]::new));
    for (int copy = 0; copy < copies; copy++) {
      DatabaseServer server = Servers.start(DatabaseServer.Engine.MYSQL);
      servers.add(server);
      cluster.add(options -> options.withDatabase(server.newDatabaseUrl()));
    }
    cluster.settings("{\"replication\":" + copies + "}");
    cluster.awaitHealthy(1);
    client = CellarClient.connect(cluster.url());
    client.createDatastore("records");
    records = client.datastore("records");
  }

  String url() {
    return cluster.url();
  }

  CellarClient client() {
    return client;
  }

  @Override
  public Session open() {
    return this;
  }

  @Override
  public Map<String, String> read(String key) {
    return records.get(key, "BASE").orElseThrow().body().as(RECORD);
  }

  @Override
  public void write(String key, Map<String, String> record, boolean isNew) {
    records.put(key, "BASE", Json.from(record));
  }

  @Override
  public void close() {
    client.close();
    cluster.addresses().forEach(cluster::stop);
    cluster.close();
    servers.forEach(DatabaseServer::close);
  }
}

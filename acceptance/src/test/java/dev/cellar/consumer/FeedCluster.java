package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.node.Insides;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;

/** Two shards of one node each, and helpers for one datastore. */
public abstract class FeedCluster {
  private static final AtomicInteger NAMES = new AtomicInteger();
  static LocalCluster cluster;
  public static Http http;

  public final String name = "d" + NAMES.incrementAndGet();

  /** On SQLite where the engine is null. */
  public static void start(Engine engine) {
    cluster = LocalCluster.unreplicated(2, engine);
    http = cluster.http();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  public void create(int partitions) {
    cluster.create(name, "{\"partitions\":" + partitions + "}");
  }

  /** Writes each text as a JSON string, to the row that it names before its colon. */
  public void put(String... texts) {
    putAll("BASE", List.of(texts));
  }

  public void putAll(String column, List<String> texts) {
    for (int from = 0; from < texts.size(); from += 1000) {
      String batch =
          texts.subList(from, Math.min(texts.size(), from + 1000)).stream()
              .map(text ->
                  "{\"op\":\"put\",\"row\":\"%s\",\"column\":\"%s\",\"body\":\"%s\"}"
                      .formatted(text.split(":", 2)[0], column, text))
              .collect(Collectors.joining(",", "{\"operations\":[", "]}"));
      assertThat(http.post("/v1/datastores/" + name + "/batch", batch).ok().json().get("results"))
          .allMatch(result -> result.get("status").asInt() == 200);
    }
  }

  public static List<String> numbered(String pattern, int count) {
    return IntStream.range(0, count).mapToObj(pattern::formatted).toList();
  }

  public void splitAt(String row) {
    http.post("/v1/datastores/" + name + "/split?at=" + row, "").ok();
  }

  /** The shard that owns a row now. */
  public String shardOf(String row) {
    DatastoreDescriptor datastore = datastore(name);
    return datastore.partitionOf(datastore.settings().token(Bytes.utf8(row))).shard();
  }

  /** Moves the row, in a partition of its own, to the other shard. */
  public void move(String row) {
    String target = shardOf(row).equals("s1") ? "s2" : "s1";
    http.put("/v1/datastores/" + name + "/pins/" + row, "{\"shard\":\"" + target + "\"}").ok();
    eventually().until(() -> shardOf(row).equals(target));
  }

  static DatastoreDescriptor datastore(String name) {
    return Insides.catalog(cluster.node(http.address())).datastores().get(name);
  }

  static List<ShardReplica> replicas() {
    return cluster.addresses().stream().map(it -> Insides.replica(cluster.node(it))).toList();
  }

  static ShardReplica replicaOf(String shard) {
    return replicas().stream().filter(it -> it.id().name().equals(shard)).findAny().orElseThrow();
  }

  static List<PartitionState> parts(String name) {
    long id = datastore(name).id();
    return replicas().stream().flatMap(it -> it.state().owned(id).stream()).toList();
  }

  /** Deletes every version of a row from its shard, and raises the purge mark. */
  public void remove(String row) {
    DatastoreDescriptor datastore = datastore(name);
    Bytes token = datastore.settings().token(Bytes.utf8(row));
    ShardReplica replica = replicaOf(shardOf(row));
    List<CellVersion> cells =
        replica.read(
            ReadConsistency.STRONG,
            view ->
                view.query(
                    datastore.id(),
                    reader -> reader.versions(KeyRange.row(token, Bytes.utf8(row)), false, 100)));
    replica.submit(draft -> {
      draft.emit(
          new Effect.Remove(
              datastore.id(),
              draft.owner(datastore.id(), token).id(),
              cells.stream().map(Slot::of).toList(),
              cells.stream().map(CellVersion::key).distinct().toList(),
              cells.getLast().position(),
              cells.getLast().version()));
      return true;
    });
  }
}

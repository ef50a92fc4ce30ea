package dev.cellar.bench.ycsb;

import static dev.cellar.testkit.Cluster.eventually;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.datastax.oss.driver.api.core.ConsistencyLevel;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.BoundStatementBuilder;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.Row;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Cassandra with a copy on every node and a column for each field. Reads and writes are at QUORUM,
 * which promises less than Cellar's strong reads do.
 */
final class CassandraContender implements Contender, Contender.Session {
  private static final List<String> FIELDS =
      IntStream.range(0, YcsbBinding.FIELDS).mapToObj(number -> "field" + number).toList();

  private final CassandraRing ring;
  private final CqlSession cql;
  private final PreparedStatement select;
  private final PreparedStatement insert;

  CassandraContender(int copies) throws IOException {
    ring = new CassandraRing(copies);
    cql =
        CqlSession.builder()
            .addContactPoints(ring.addresses())
            .withLocalDatacenter("datacenter1")
            .withConfigLoader(
                DriverConfigLoader.programmaticBuilder()
                    .withString(DefaultDriverOption.REQUEST_CONSISTENCY, "QUORUM")
                    .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, Duration.ofMinutes(1))
                    .build())
            .build();
    eventually()
        .until(() -> cql.execute("SELECT peer FROM system.peers_v2").all().size() == copies - 1);
    cql.execute(
        "CREATE KEYSPACE bench WITH replication = {'class': 'SimpleStrategy', 'replication_factor': %d}"
            .formatted(copies));
    cql.execute(
        "CREATE TABLE bench.records (id text PRIMARY KEY, %s)".formatted(eachField("%s text")));
    select = cql.prepare("SELECT %s FROM bench.records WHERE id = ?".formatted(eachField("%s")));
    insert =
        cql.prepare(
            "INSERT INTO bench.records (id, %s) VALUES (:id, %s)"
                .formatted(eachField("%s"), eachField(":%s")));
    // Every node answers this one, so none is still starting when the clock does.
    eventually()
        .ignoreExceptions()
        .untilAsserted(
            () -> cql.execute(select.bind("any").setConsistencyLevel(ConsistencyLevel.ALL)));
  }

  @Override
  public Session open() {
    return this;
  }

  @Override
  public Map<String, String> read(String key) {
    Row row = requireNonNull(cql.execute(select.bind(key)).one());
    Map<String, String> record = new HashMap<>();
    for (int field = 0; field < FIELDS.size(); field++) {
      record.put(FIELDS.get(field), requireNonNull(row.getString(field)));
    }
    return record;
  }

  @Override
  public void write(String key, Map<String, String> record, boolean isNew) {
    BoundStatementBuilder statement = insert.boundStatementBuilder(key);
    for (int field = 0; field < FIELDS.size(); field++) {
      statement = statement.setString(1 + field, record.get(FIELDS.get(field)));
    }
    cql.execute(statement.build());
  }

  @Override
  public void close() {
    cql.close();
    ring.close();
  }

  private static String eachField(String pattern) {
    return FIELDS.stream().map(field -> pattern.replace("%s", field)).collect(joining(", "));
  }
}

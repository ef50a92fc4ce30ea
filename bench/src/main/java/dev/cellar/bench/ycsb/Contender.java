package dev.cellar.bench.ycsb;

import java.util.Map;

/** A running store that YCSB can drive. Closing it stops its servers and deletes their data. */
interface Contender extends AutoCloseable {
  /** What one client thread uses. A failure or a missing record throws, so none counts as work. */
  interface Session {
    Map<String, String> read(String key) throws Exception;

    /** Writes the whole record, durably. */
    void write(String key, Map<String, String> record, boolean isNew) throws Exception;
  }

  /** Found by name, because only the {@code cassandra} profile compiles it. */
  static Contender cassandra(int copies) throws ReflectiveOperationException {
    return Class.forName("dev.cellar.bench.ycsb.CassandraContender")
        .asSubclass(Contender.class)
        .getDeclaredConstructor(int.class)
        .newInstance(copies);
  }

  Session open() throws Exception;

  @Override
  void close();
}

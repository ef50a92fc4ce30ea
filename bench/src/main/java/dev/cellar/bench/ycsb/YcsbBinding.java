package dev.cellar.bench.ycsb;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

/** Lets YCSB's workloads call a session. */
final class YcsbBinding extends DB {
  static final int FIELDS = 10;

  private final Contender.Session session;

  YcsbBinding(Contender.Session session) {
    this.session = session;
  }

  @Override
  public Status read(
      String table, String key, Set<String> fields, Map<String, ByteIterator> result) {
    try {
      StringByteIterator.putAllAsByteIterators(result, session.read(key));
    } catch (Exception e) {
      throw new IllegalStateException("reading " + key + " failed", e);
    }
    if (result.size() != FIELDS) {
      throw new IllegalStateException(key + " came back with " + result.size() + " fields");
    }
    return Status.OK;
  }

  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    return write(key, values, true);
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    return write(key, values, false);
  }

  @Override
  @SuppressWarnings("NonApiType") // The signature is YCSB's.
  public Status scan(
      String table,
      String from,
      int count,
      Set<String> fields,
      Vector<HashMap<String, ByteIterator>> result) {
    throw new UnsupportedOperationException("workloads A and C do not scan");
  }

  @Override
  public Status delete(String table, String key) {
    throw new UnsupportedOperationException("workloads A and C do not delete");
  }

  private Status write(String key, Map<String, ByteIterator> values, boolean isNew) {
    try {
      session.write(key, StringByteIterator.getStringMap(values), isNew);
      return Status.OK;
    } catch (Exception e) {
      throw new IllegalStateException("writing " + key + " failed", e);
    }
  }
}

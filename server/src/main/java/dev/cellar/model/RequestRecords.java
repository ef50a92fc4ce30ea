package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Idempotency records by their digests. Any thread may use it. Records are hashed only when one is
 * looked up, which followers and loads of new cells never do.
 */
public final class RequestRecords {
  private final List<RequestRecord> unhashed = new ArrayList<>();
  private final Map<Bytes, RequestRecord> hashed = new HashMap<>();

  public synchronized void add(RequestRecord record) {
    unhashed.add(record);
  }

  /** The record that counts among those under a digest. */
  public synchronized @Nullable RequestRecord get(Bytes digest) {
    for (RequestRecord record : unhashed) {
      hashed.merge(record.digest(), record, RequestRecord::orLater);
    }
    unhashed.clear();
    return hashed.get(digest);
  }

  public synchronized boolean isEmpty() {
    return unhashed.isEmpty() && hashed.isEmpty();
  }

  public synchronized void clear() {
    unhashed.clear();
    hashed.clear();
  }
}

package dev.cellar.shard.store;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.model.RequestRecords;
import dev.cellar.sql.Database;
import dev.cellar.sql.RequestPack;
import dev.cellar.sql.RequestPackTable;
import dev.cellar.sql.RequestTable;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The idempotency records of accepted batches, although the database trails.
 *
 * <p>Invariant: a record of five minutes that is still held is in {@code unwritten}, or in a pack
 * that the index knows. It enters the index before it leaves {@code unwritten}, and readers look in
 * the opposite order.
 */
public final class StoredRequests {
  private static final int PACKS_A_QUERY = 256;

  /** A request on a cell, and how long its id lasts. */
  public record Wanted(Bytes digest, RequestId.Lifetime lifetime) {}

  /** The records for the next transaction, and those of the one that is running. */
  private record Unwritten(RequestRecords gathering, RequestRecords writing) {
    @Nullable RequestRecord get(Bytes digest) {
      RequestRecord later = gathering.get(digest);
      RequestRecord earlier = writing.get(digest);
      return later == null ? earlier : earlier == null ? later : earlier.orLater(later);
    }
  }

  private final Database database;
  private final RequestPackIndex index = new RequestPackIndex();
  private volatile Unwritten unwritten = new Unwritten(new RequestRecords(), new RequestRecords());

  StoredRequests(Database database) {
    this.database = database;
  }

  /** Starts afresh from what the database holds. */
  void restart() {
    index.clear();
    for (RequestPack.Key last = RequestPack.Key.BEFORE_ALL; ; ) {
      RequestPack.Key after = last;
      List<RequestPack> packs =
          database.read(sql -> RequestPackTable.after(sql, after, PACKS_A_QUERY));
      packs.forEach(index::add);
      if (packs.size() < PACKS_A_QUERY) {
        return;
      }
      last = packs.getLast().key();
    }
  }

  void accept(RequestRecord record) {
    unwritten.gathering.add(record);
  }

  /** Gives the records so far to a transaction. It must not overlap with {@link #accept}. */
  void cut() {
    unwritten = new Unwritten(new RequestRecords(), unwritten.gathering);
  }

  /** Takes the packs of that transaction once it has committed, and the clock that it reached. */
  void written(List<RequestPack> packs, long clock) {
    index.advance(clock);
    packs.forEach(index::add);
    unwritten = new Unwritten(unwritten.gathering, new RequestRecords());
  }

  /** False if it is sure, without the database, that there is no record. */
  public boolean mayHave(Wanted request) {
    return request.lifetime != RequestId.Lifetime.RETRY
        || unwritten.get(request.digest) != null
        || !index.candidates(request.digest).isEmpty();
  }

  /** The latest record under each digest that has any, perhaps among others. */
  public Map<Bytes, RequestRecord> find(Collection<Wanted> requests) {
    List<RequestRecord> found = new ArrayList<>();
    Set<RequestPack.Key> packs = new LinkedHashSet<>();
    List<Bytes> inRows = new ArrayList<>();
    for (Wanted request : requests) {
      RequestRecord recent = unwritten.get(request.digest);
      if (recent != null) {
        found.add(recent);
      }
      // A move can bring a refusal that is older than what is stored.
      if (recent == null || recent.refused()) {
        // A refusal lasts five minutes under any id, so the packs are asked for all.
        packs.addAll(index.candidates(request.digest));
        if (request.lifetime != RequestId.Lifetime.RETRY) {
          inRows.add(request.digest);
        }
      }
    }
    if (!packs.isEmpty() || !inRows.isEmpty()) {
      database.read(sql -> {
        for (RequestPack.Key key : packs) {
          RequestPackTable.find(sql, key).ifPresent(pack -> found.addAll(pack.records()));
        }
        return found.addAll(RequestTable.find(sql, inRows));
      });
    }
    Map<Bytes, RequestRecord> latest = new HashMap<>();
    for (RequestRecord record : found) {
      latest.merge(record.digest(), record, RequestRecord::orLater);
    }
    return latest;
  }
}

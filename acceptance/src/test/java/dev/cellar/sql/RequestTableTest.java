package dev.cellar.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The records that deduplicate requests. */
class RequestTableTest extends StorageTestBase {
  RequestTableTest(Source source) {
    super(source);
  }

  @Test
  void sweepingForgetsOnlyLapsedRequests() {
    long now = RequestId.Lifetime.DAY.micros();
    List<RequestRecord> records =
        List.of(
            request(1, RequestId.Lifetime.RETRY, 1, 5), request(2, RequestId.Lifetime.RETRY, 9, 6),
            request(3, RequestId.Lifetime.RETRY, 9, now - 1),
                request(4, RequestId.Lifetime.DAY, 1, 7));
    database.write(sql -> {
      RequestTable.insert(sql, RequestRows.of(records));
      RequestTable.insert(sql, RequestRows.of(records));
      for (RequestId.Lifetime lifetime : RequestId.Lifetime.values()) {
        long next = 0;
        do {
          next = RequestTable.sweep(sql, lifetime, next, now);
        } while (next != 0);
      }
    });
    assertThat(
            database.<List<RequestPack>>read(
                sql -> RequestPackTable.after(sql, RequestPack.Key.BEFORE_ALL, 10)))
        .containsExactly(new RequestPack(records.subList(1, 3)));
    assertThat(
            database.<List<RequestRecord>>read(sql ->
                RequestTable.find(sql, records.stream().map(RequestRecord::digest).toList())))
        .containsExactly(records.get(3));
  }

  @Test
  void pagesOfRequestsLeaveNoneOutWherePacksOverlap() {
    Random random = new Random(1);
    List<RequestRecord> records =
        IntStream.rangeClosed(1, 9000)
            .mapToObj(i ->
                request(
                    i,
                    random.nextBoolean() ? RequestId.Lifetime.DAY : RequestId.Lifetime.RETRY,
                    3,
                    10L * i))
            .toList();
    Set<RequestRecord> paged = new HashSet<>();
    database.write(sql -> {
      RequestTable.insert(sql, RequestRows.of(records));
      for (int from = 4000; from < 8000; from += 200) {
        RequestTable.insert(sql, RequestRows.of(records.subList(from, from + random.nextInt(50))));
      }
      for (long after = 0; after < 90_000; ) {
        long from = after;
        RequestTable.Filed page = RequestTable.filed(sql, 3, from, 90_000);
        assertThat(page.records())
            .allMatch(it -> it.position() > from && it.position() <= page.through());
        paged.addAll(page.records());
        after = page.through();
      }
    });
    assertThat(paged.equals(Set.copyOf(records))).isTrue();
  }

  private static RequestRecord request(
      int digest, RequestId.Lifetime lifetime, long partition, long position) {
    return new RequestRecord(
        Bytes.ofLong(digest), lifetime, Bytes.EMPTY, partition, position, 1, -digest);
  }
}

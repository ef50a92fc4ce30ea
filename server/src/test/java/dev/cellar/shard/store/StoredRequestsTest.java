package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.RequestId.Lifetime;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.Rig;
import dev.cellar.util.Bytes;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredRequestsTest {
  @Test
  void theLatestRecordCountsUntilItsTransactionHasCommitted() {
    try (Rig rig = new Rig()) {
      StoredRequests requests = new StoredRequests(rig.database);
      requests.accept(record("a", 5));
      requests.accept(record("a", 4));
      assertThat(find(requests, "a")).isEqualTo(record("a", 5));
      requests.accept(record("b", 6));
      requests.cut();
      requests.accept(record("a", 3));
      requests.accept(record("b", 7));
      assertThat(find(requests, "a")).isEqualTo(record("a", 5));
      assertThat(find(requests, "b")).isEqualTo(record("b", 7));

      requests.accept(record("c", 8));
      requests.written(List.of(), 8);

      assertThat(find(requests, "a")).isEqualTo(record("a", 3));
      assertThat(find(requests, "c")).isEqualTo(record("c", 8));
    }
  }

  private static RequestRecord find(StoredRequests requests, String digest) {
    var wanted = new StoredRequests.Wanted(Bytes.utf8(digest), Lifetime.RETRY);
    assertThat(requests.mayHave(wanted)).isTrue();
    return requests.find(List.of(wanted)).get(wanted.digest());
  }

  private static RequestRecord record(String digest, long position) {
    return new RequestRecord(Bytes.utf8(digest), Lifetime.RETRY, Bytes.EMPTY, 2, position, 1, 0);
  }
}

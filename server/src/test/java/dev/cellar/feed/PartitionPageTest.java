package dev.cellar.feed;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PartitionPageTest {
  private static final long END = 200;

  @Test
  void mergedPagesGiveEachChangeOfASplitPartitionOnceAndInOrder() {
    Random random = new Random(18);
    for (int round = 0; round < 200; round++) {
      List<List<FeedChange>> children =
          List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
      List<Long> all =
          LongStream.rangeClosed(1, END).filter(_ -> random.nextBoolean()).boxed().toList();
      all.forEach(position -> children.get(random.nextInt(3)).add(at(position)));
      int limit = 1 + random.nextInt(20);
      long maxBytes = 1L + random.nextInt(2000);

      List<Long> seen = new ArrayList<>();
      for (long after = 0; after < END; ) {
        long from = after;
        PartitionPage page =
            children.stream()
                .map(it -> page(it, from, 1 + random.nextInt(limit)))
                .reduce((a, b) -> a.merge(b, limit, maxBytes))
                .orElseThrow();
        assertThat(page.through()).isGreaterThan(after);
        assertThat(page.changes()).hasSizeLessThanOrEqualTo(limit);
        if (page.changes().size() > 1) {
          assertThat(page.changes().stream().mapToLong(FeedChange::weight).sum())
              .isLessThanOrEqualTo(maxBytes);
        }
        page.changes().forEach(change -> seen.add(change.position()));
        after = page.through();
      }
      assertThat(seen).isEqualTo(all);
    }
  }

  private static PartitionPage page(List<FeedChange> stored, long after, int limit) {
    List<FeedChange> first =
        stored.stream().filter(it -> it.position() > after).limit(limit).toList();
    return new PartitionPage(
        first, first.size() < limit ? END : first.getLast().position(), END, END);
  }

  private static FeedChange at(long position) {
    Bytes one = Bytes.utf8("1");
    return new FeedChange(
        new CellVersion(new CellKey(one, one, one), 1, 1, position, 0, 1, one), null);
  }
}

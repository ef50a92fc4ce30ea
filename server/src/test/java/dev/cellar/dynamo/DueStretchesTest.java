package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DueStretchesTest {
  private static final long SECOND = 1_000_000;
  private static final long NEVER = Long.MAX_VALUE;

  /** The change at position p is at index p - 1. Pages end short at random. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void everyItemIsFoundSoonAfterItIsDueWithFewReads(long seed) {
    Random random = new Random(seed);
    DueStretches stretches = new DueStretches();
    List<Long> due = new ArrayList<>();
    long read = 0;
    for (long now = 0; now < 4000 * SECOND; now += SECOND) {
      for (int i = now < 100 * SECOND ? random.nextInt(100) : 0; i > 0; i--) {
        due.add(random.nextBoolean() ? NEVER : now + random.nextLong(3600 * SECOND));
      }
      for (Optional<DueStretches.Span> next = stretches.next(due.size(), now);
          next.isPresent();
          next = stretches.next(due.size(), now)) {
        DueStretches.Span span = next.get();
        int reached = (int) Math.min(span.through(), span.after() + 1 + random.nextInt(4000));
        List<Long> left = new ArrayList<>();
        for (int i = (int) span.after(); i < reached; i++, read++) {
          if (due.get(i) <= now) {
            assertThat(now - due.get(i)).isLessThan(60 * SECOND);
            due.set(i, NEVER);
          } else if (due.get(i) != NEVER) {
            left.add(due.get(i));
          }
        }
        stretches.read(span, reached, reached - (int) span.after(), left);
      }
    }
    assertThat(due).containsOnly(NEVER);
    assertThat(read)
        .as("a scan each second would read 4000 times all")
        .isLessThan(150L * due.size());
  }

  @Test
  void endlessWritesTakeBoundedMemoryAndNoneIsForgotten() {
    DueStretches stretches = new DueStretches();
    long last = 0;
    for (int i = 0; i < 3 * DueStretches.MAX_STRETCHES; i++) {
      DueStretches.Span span = new DueStretches.Span(last, last + DueStretches.PAGE_ROWS);
      last = span.through();
      stretches.read(span, last, DueStretches.PAGE_ROWS, List.of(SECOND));
    }
    assertThat(stretches.size()).isLessThanOrEqualTo(DueStretches.MAX_STRETCHES);
    for (long reached = 0; reached < last; ) {
      DueStretches.Span span = stretches.next(last, SECOND).orElseThrow();
      assertThat(span.after()).isEqualTo(reached);
      reached += DueStretches.PAGE_ROWS;
      stretches.read(span, reached, DueStretches.PAGE_ROWS, List.of());
    }
    assertThat(stretches.next(last, SECOND)).isEmpty();
  }
}

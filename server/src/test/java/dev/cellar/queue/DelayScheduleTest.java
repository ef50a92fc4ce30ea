package dev.cellar.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.consumer.Delays;
import dev.cellar.consumer.QueueCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class DelayScheduleTest {
  @Property(seed = "5", tries = 200)
  void givesEveryMessageInOrderOfTimeHoweverFewItHolds(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 12) int capacity) {
    Random random = new Random(seed);
    DelaySchedule schedule = new DelaySchedule();
    List<CellVersion> log = new ArrayList<>();
    NavigableSet<DelaySchedule.Entry> waiting = new TreeSet<>();
    for (long now = 1; now < 100 || !waiting.isEmpty(); now++) {
      if (now < 100 && random.nextBoolean()) {
        log.add(delayed(now, 1 + random.nextInt(80)));
        waiting.add(new DelaySchedule.Entry(QueueCells.dueAt(log.getLast()), now));
      }
      for (boolean more = true; more; ) {
        long after = schedule.through();
        schedule.read(log.stream().filter(it -> it.position() > after).toList(), now, capacity);
        assertThat(schedule.due(Long.MAX_VALUE, 100)).hasSizeLessThanOrEqualTo(capacity);
        int share = 1 + random.nextInt(4 * capacity);
        schedule.keepAtMost(share);
        assertThat(schedule.due(Long.MAX_VALUE, 100)).hasSizeLessThanOrEqualTo(share);
        List<DelaySchedule.Entry> due = schedule.due(now, 3);
        for (DelaySchedule.Entry entry : due) {
          assertThat(entry.due()).isLessThanOrEqualTo(now);
          if (waiting.contains(entry)) {
            assertThat(waiting.pollFirst()).isEqualTo(entry);
          }
        }
        schedule.remove(due);
        more = !due.isEmpty();
      }
      assertThat(waiting.headSet(new DelaySchedule.Entry(now, Long.MAX_VALUE)))
          .as("overdue")
          .isEmpty();
    }
  }

  @Test
  void aRunEndsBeforeTheNextMessageThatConsumersGet() {
    List<CellVersion> cells = new ArrayList<>();
    for (long at = 1; at <= 700; at++) {
      cells.add(at == 100 || at == 600 ? cell(at, Bytes.utf8("id")) : delayed(at, 1000));
    }
    DelaySchedule schedule = new DelaySchedule();
    schedule.read(cells.subList(0, 400), 400, 10);
    schedule.read(cells.subList(400, 700), 700, 10);
    Delays delays = new Delays(List.of(), 0).with(schedule.takeRuns(), 0);
    assertThat(delays.runs()).containsExactly(new Delays.Run(100, 599));
    assertThat(LongStream.of(99, 100, 599, 600).map(delays::skip))
        .containsExactly(99L, 599L, 599L, 600L);
  }

  private static CellVersion delayed(long position, long delay) {
    return cell(position, QueueCells.delayedColumn(delay, "m" + position));
  }

  private static CellVersion cell(long position, Bytes column) {
    Bytes one = Bytes.utf8("1");
    return new CellVersion(
        new CellKey(one, one, column),
        1,
        1,
        position,
        position,
        CellVersion.NOTHING,
        0,
        Lifetime.Source.UNRECORDED,
        1,
        one);
  }
}

package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.Rig;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RecentChangesTest {
  /** Through evictions, purges, changed records and lost leadership. */
  @Test
  void whatItAnswersIsWhatIsStored() {
    Random random = new Random(4);
    RecentChanges recent = new RecentChanges();
    List<CellVersion> stored = new ArrayList<>();
    Bytes body = Bytes.wrap(new byte[8000]);
    int answered = 0;
    int declined = 0;
    for (long position = 1; position <= 12_000; position++) {
      long partition = random.nextInt(3);
      int fate = random.nextInt(position < 6000 ? 100 : 100_000);
      if (fate == 0 && !stored.isEmpty()) {
        CellVersion victim = stored.remove(Math.max(0, stored.size() - 1 - random.nextInt(30)));
        recent.accept(
            new Effect.Remove(1, victim.partition(), List.of(Slot.of(victim)), List.of(), 0, 0),
            true);
      } else if (fate == 1) {
        recent.accept(new Effect.SetPart(1, PartitionState.empty(partition, TokenRange.ALL)), true);
      } else {
        stored.add(
            new CellVersion(Rig.key("k"), position, partition, position, 0, body.length(), body));
        recent.accept(new Effect.Append(1, stored.getLast()), fate != 2);
      }
      long after = position - random.nextInt(position % 100 == 0 ? 4000 : 40);
      long through = position - random.nextInt(3);
      Optional<List<CellVersion>> answer = recent.between(partition, after, through);
      if (answer.isPresent()) {
        answered++;
        assertThat(answer.get().stream().map(CellVersion::position))
            .containsExactlyElementsOf(
                stored.stream()
                    .filter(cell ->
                        cell.partition() == partition
                            && cell.position() > after
                            && cell.position() <= through)
                    .map(CellVersion::position)
                    .toList());
      } else {
        declined++;
      }
    }
    assertThat(answered).isGreaterThan(declined);
    assertThat(recent.between(0, 6000, 12_000)).isEmpty();
  }
}

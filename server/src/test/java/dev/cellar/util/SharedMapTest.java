package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SharedMapTest {
  @Test
  void itsChangesLeadFromAnyVersionToAnyOther() {
    Random random = new Random(1);
    List<SharedMap<Long, Integer>> versions = new ArrayList<>(List.of(SharedMap.empty()));
    Map<Long, Integer> model = new HashMap<>();
    Watchlist<Long, Integer> even = new Watchlist<>(value -> value % 2 == 0);
    for (int i = 0; i < 1000; i++) {
      long key = random.nextInt(10) + 512L * random.nextInt(8);
      Integer value = random.nextInt(3) == 0 ? null : random.nextInt(4);
      SharedMap<Long, Integer> map =
          value == null ? versions.getLast().minus(key) : versions.getLast().plus(key, value);
      model.compute(key, (_, _) -> value);
      versions.add(map);
      assertThat(new HashMap<>(map)).isEqualTo(model).hasSize(map.size());
      assertThat(map.equals(SharedMap.of(model))).isTrue();
      assertThat(even.in(map).stream().sorted().toList())
          .isEqualTo(model.values().stream().filter(it -> it % 2 == 0).sorted().toList());

      SharedMap<Long, Integer> old = versions.get(random.nextInt(versions.size()));
      Map<Long, Integer> patched = new HashMap<>(old);
      for (var change : map.changesSince(old)) {
        assertThat(change.before()).isEqualTo(old.get(change.key())).isNotEqualTo(change.after());
        patched.compute(change.key(), (_, _) -> change.after());
      }
      assertThat(patched).isEqualTo(model);
    }
  }
}

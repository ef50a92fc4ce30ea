package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class UnwrittenMapTest {
  private final UnwrittenMap<String, Integer> map = new UnwrittenMap<>();

  @Test
  void aCommitForgetsOnlyWhatCameBeforeItsCut() {
    map.put("written", 1);
    map.put("again", 1);
    map.cut();
    map.put("again", 2);
    map.put("later", 3);
    assertThat(map.get("written")).isEqualTo(1);
    assertThat(keys()).containsOnly("written", "again", "later");

    map.written();

    assertThat(keys()).containsOnly("again", "later");
    assertThat(map.get("written")).isNull();
    assertThat(map.get("again")).isEqualTo(2);
  }

  private List<String> keys() {
    List<String> keys = new ArrayList<>();
    map.forEachKey(keys::add);
    return keys;
  }
}

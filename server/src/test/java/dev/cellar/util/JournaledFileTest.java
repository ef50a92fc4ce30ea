package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The value is a text, and a change adds to it. */
class JournaledFileTest {
  private Path path;
  private Path journal;
  private JournaledFile file;
  private String value = "";

  @BeforeEach
  void begin(@TempDir Path folder) {
    path = folder.resolve("value");
    journal = folder.resolve("value.changes");
    file = new JournaledFile(path);
    add("a");
    add("b");
    add("c");
  }

  @Test
  void anAppendThatWasCutShortIsLeftOut() throws IOException {
    byte[] before = Files.readAllBytes(journal);
    add("ddd");
    byte[] after = Files.readAllBytes(journal);
    System.arraycopy(before, 0, after, 0, before.length); // The header moves on after the sync.
    for (int length = before.length; length <= after.length; length++) {
      Files.write(journal, Arrays.copyOf(after, length));
      assertThat(stored()).isEqualTo(length == after.length ? "abcddd" : "abc");
    }
    file = new JournaledFile(path);
    add("e");
    assertThat(stored()).isEqualTo(value);
  }

  @Test
  void damageToASyncedChangeIsRefused() throws IOException {
    byte[] whole = Files.readAllBytes(journal);
    for (int at = 2 * Long.BYTES; at < whole.length; at++) {
      byte[] flipped = whole.clone();
      flipped[at] ^= 1;
      Files.write(journal, flipped);
      assertThatThrownBy(this::stored).hasMessageContaining("damaged");
      Files.write(journal, Arrays.copyOf(whole, at));
      assertThatThrownBy(this::stored).hasMessageContaining("damaged");
    }
  }

  @Test
  void aLongJournalGivesWayToASnapshotThatVoidsIt() throws IOException {
    byte[] old = Files.readAllBytes(journal);
    add("x".repeat(40_000));
    add("y".repeat(40_000));
    assertThat(journal).doesNotExist();
    Files.write(journal, old); // As after a crash between the two steps.
    assertThat(stored()).isEqualTo(value);
  }

  private void add(String text) {
    value += text;
    file.append(Bytes.utf8(text), () -> Bytes.utf8(value));
  }

  private String stored() {
    JournaledFile.Contents contents = JournaledFile.read(path).orElseThrow();
    return contents.snapshot().text()
        + contents.changes().stream().map(Bytes::text).collect(Collectors.joining());
  }
}

package dev.cellar.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Long waits on virtual threads, which are the ones that share timers. */
class SharedTimersTest {
  @Test
  void aWaitInVainLastsItsWholeTime() {
    assertThat(
            Parallel.map(
                List.of(1050, 1100, 1200),
                millis -> {
                  Deadline deadline = Deadline.inMillis(millis);
                  return deadline.await(new CompletableFuture<>()).isEmpty() && deadline.passed();
                }))
        .containsOnly(true);
  }

  @Test
  void aResultAFailureAndAnInterruptEachEndOnlyTheirOwnWait() {
    List<CompletableFuture<String>> awaited =
        List.of(new CompletableFuture<>(), new CompletableFuture<>(), new CompletableFuture<>());
    List<CompletableFuture<String>> ends =
        awaited.stream().map(it -> new CompletableFuture<String>()).toList();
    Thread[] threads = new Thread[3];
    for (int i = 0; i < 3; i++) {
      int number = i;
      threads[i] =
          Thread.startVirtualThread(() -> {
            try {
              ends.get(number).complete(Deadline.inMillis(59_000).await(awaited.get(number)).get());
            } catch (RuntimeException e) {
              ends.get(number).completeExceptionally(e);
            }
          });
      await().until(() -> threads[number].getState() == Thread.State.WAITING);
    }
    threads[2].interrupt();
    assertThatThrownBy(ends.get(2)::join).hasMessageContaining("stopping");
    awaited.get(1).completeExceptionally(new IllegalStateException("failed"));
    assertThatThrownBy(ends.get(1)::join).hasMessageContaining("failed");
    assertThat(ends.get(0)).isNotDone();
    awaited.get(0).complete("done");
    assertThat(ends.get(0).join()).isEqualTo("done");
  }
}

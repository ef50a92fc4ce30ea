package dev.cellar.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Blocking;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import dev.cellar.util.Signal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class QuickAttemptsTest {
  private final Deadline late = Deadline.inMillis(60_000);

  @Test
  void anAttemptEndsBeforeAnyWaitOrCall() {
    List<Object> done = new ArrayList<>();
    Rpc rpc =
        new Rpc(
            "a:1",
            (address, _, _, _, _) -> {
              done.add(address);
              return new CompletableFuture<>();
            });
    List<Supplier<Object>> waits =
        List.of(
            () -> late.await(new CompletableFuture<>()),
            () -> new Signal().await(() -> false, late),
            () -> Parallel.map(List.of(1, 2), done::add),
            () -> rpc.ask("b:1", new ClusterDirectory.FetchCatalog(), 60_000),
            () -> {
              for (int i = 0; i < 10; i++) {
                Blocking.expectIfLarge(60_000);
              }
              return true;
            });
    assertThat(waits)
        .allSatisfy(
            wait -> assertThat(new QuickAttempts().attempt(Blocking.first(), wait)).isNull());
    assertThat(done).isEmpty();
  }

  @Test
  void aWaitThatIsOverAlreadyIsNone() {
    QuickAttempts attempts = new QuickAttempts();
    assertThat(attempts.attempt(Blocking.first(), () -> new Signal().await(() -> true, late)))
        .isTrue();
    assertThat(
            attempts.attempt(
                Blocking.first(), () -> late.await(CompletableFuture.completedFuture(1))))
        .hasValue(1);
  }

  @Test
  void fewAreTriedWhileTheyFailAndAllOnceTheySucceedAgain() {
    QuickAttempts attempts = new QuickAttempts();
    AtomicInteger tried = new AtomicInteger();
    for (int i = 0; i < 1000; i++) {
      attempts.attempt(
          Blocking.first(),
          () -> {
            tried.incrementAndGet();
            return late.await(new CompletableFuture<>());
          });
    }
    assertThat(tried).hasValueBetween(10, 100);

    tried.set(0);
    for (int i = 0; i < 1000; i++) {
      attempts.attempt(Blocking.first(), tried::incrementAndGet);
    }
    assertThat(tried).hasValueGreaterThan(980);
  }

  @Test
  void onlyAFirstAttemptPrefetchesAndThatIsNoFailure() {
    QuickAttempts attempts = new QuickAttempts();
    for (int i = 0; i < 100; i++) {
      CompletableFuture<Boolean> data = new CompletableFuture<>();
      Supplier<Boolean> work =
          () -> {
            if (!data.isDone()) {
              Blocking.expectUnlessPrefetched(() -> data);
            }
            return Blocking.repeating();
          };
      Blocking first = Blocking.first();
      assertThat(attempts.attempt(first, work)).isNull();
      assertThat(first.prefetch()).isSameAs(data);

      if (i == 0) {
        Blocking early = Blocking.repeat();
        assertThat(attempts.attempt(early, work)).isNull();
        assertThat(early.prefetch()).isNull();
      }
      data.complete(true);
      assertThat(attempts.attempt(Blocking.repeat(), work)).isTrue();
    }
  }
}

package dev.cellar.http;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.auth.Authenticator;
import dev.cellar.catalog.Catalog;
import dev.cellar.error.ProblemException;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Blocking;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Where a quick route's handler runs, when its first attempt lacks data. */
class PrefetchTest {
  private final List<String> runs = new CopyOnWriteArrayList<>();

  @Test
  void onceTheDataHasComeItIsAnsweredWithoutAThread() {
    get(
            () -> {
              if (!Blocking.repeating()) {
                Blocking.expectUnlessPrefetched(() -> CompletableFuture.runAsync(() -> {}));
              }
            })
        .ok();
    assertThat(runs).containsExactly("loop", "loop");
  }

  @Test
  void aSecondMissGoesOnToAThread() {
    get(() -> Blocking.expectUnlessPrefetched(() -> completedFuture(true))).ok();
    assertThat(runs).containsExactly("loop", "loop", "thread");
  }

  @Test
  void soDoesAPrefetchThatCannotBegin() {
    get(() -> Blocking.expectUnlessPrefetched(() -> null)).ok();
    assertThat(runs).containsExactly("loop", "thread");
  }

  @Test
  void afterAFailedPrefetchTheHandlersOwnFailureIsTheAnswer() {
    get(
            () -> {
              Blocking.expectUnlessPrefetched(() -> failedFuture(new IllegalStateException()));
              throw ProblemException.unavailable("the database failed");
            })
        .problem(503, "unavailable");
    assertThat(runs).endsWith("thread");
  }

  private Http.Reply get(Runnable lookUp) {
    String address = Ports.address();
    Catalog catalog = Catalog.founded("c", address, "", "");
    Route route =
        Route.of(
            "GET /cell",
            Route.Access.READ,
            _ -> {
              runs.add(Thread.currentThread().isVirtual() ? "thread" : "loop");
              lookUp.run();
              return Response.NO_CONTENT;
            });
    try (HttpHost host = new HttpHost(address, null, HttpLimits.ofThisProcess())) {
      host.serve(
          new RouteTable(List.of(route.with(Route.Trait.QUICK))),
          null,
          new Authenticator(() -> catalog, () -> true, () -> 0),
          () -> catalog);
      return new Http(address).get("/cell");
    }
  }
}

package dev.cellar.client.internal.engine;

import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.Threads;
import dev.cellar.client.internal.engine.NodeSelector.Destination;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call, from its first attempt to its result or its deadline. */
final class Call<T> {
  /**
   * Where and how to try once.
   *
   * @param inDoubt whether an earlier attempt may have written
   * @param mode whether this thread is the caller's, and may do the I/O until {@code deadline}
   */
  record Attempt(
      Destination route,
      Duration timeout,
      boolean inDoubt,
      CallMode mode,
      long deadline,
      @Nullable String traceparent) {
    /** One that no caller's thread makes. */
    static Attempt inBackground(Destination route, Duration timeout) {
      return new Attempt(route, timeout, false, CallMode.GOES_ON, 0, null);
    }

    Attempt within(Duration limit) {
      return new Attempt(route, limit, inDoubt, mode, deadline, traceparent);
    }
  }

  final CompletableFuture<T> result = new CompletableFuture<>();

  private final NodeSelector selector;
  private final RetryPolicy policy;
  private final Target target;
  private final Effect effect;
  private final Function<Attempt, CompletableFuture<T>> send;
  private final long deadline;
  private final @Nullable String traceparent;

  // Guarded by this. Once inDoubt is set it stays set, and once ended is set nothing more is sent.
  private boolean inDoubt;
  private boolean sending;
  private boolean ended;
  private int failures;
  private int timeouts;
  private @Nullable AttemptFailure lastProblem;

  private volatile @Nullable Future<?> underWay;

  Call(
      NodeSelector selector,
      RetryPolicy policy,
      Target target,
      Effect effect,
      long deadline,
      @Nullable String traceparent,
      Function<Attempt, CompletableFuture<T>> send) {
    this.selector = selector;
    this.policy = policy;
    this.target = target;
    this.effect = effect;
    this.deadline = deadline;
    this.traceparent = traceparent;
    this.send = send;
  }

  /** For a caller that waits, it returns when the call has ended, and needs no timer. */
  void start(CallMode mode) {
    attempt(null, mode);
    if (mode == CallMode.WAITS) {
      await();
    } else if (!result.isDone()) {
      Future<?> timer = Threads.after(deadline - System.nanoTime(), this::expire);
      Futures.whenDone(result, (value, failure) -> timer.cancel(false));
    }
    Futures.whenDone(
        result,
        (value, failure) -> {
          Future<?> step = underWay;
          if (failure != null && step != null) {
            step.cancel(false);
          }
        });
  }

  private void await() {
    try {
      result.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      expire();
    } catch (InterruptedException e) {
      abort(AttemptFailure.INTERRUPTED);
      Thread.currentThread().interrupt();
    } catch (ExecutionException e) {
      // The result holds it.
    }
  }

  /** Ends the call now. An attempt that is under way leaves a write in doubt. */
  void abort(AttemptFailure problem) {
    boolean unknown;
    synchronized (this) {
      ended = true;
      unknown = effect != Effect.NONE && (inDoubt || sending);
    }
    result.completeExceptionally(problem.toException(unknown));
  }

  private void expire() {
    String detail;
    synchronized (this) {
      detail = lastProblem == null ? "" : "; the last failure was: " + lastProblem.detail();
    }
    abort(
        AttemptFailure.of(
            0,
            AttemptFailure.NO_ANSWER,
            "no answer within " + policy.timeout().toMillis() + " ms" + detail));
  }

  private void attempt(@Nullable String avoided, CallMode mode) {
    Destination route = selector.route(target, avoided);
    Attempt attempt;
    synchronized (this) {
      if (ended || result.isDone()) {
        return;
      }
      sending = true;
      attempt =
          new Attempt(route, policy.attemptTimeout(timeouts), inDoubt, mode, deadline, traceparent);
    }
    CompletableFuture<T> sent = Futures.started(() -> send.apply(attempt));
    underWay = sent;
    Futures.whenDone(
        sent,
        (value, failure) -> {
          if (failure == null) {
            selector.observe(route.node(), null);
            Futures.settle(result, value, null);
          } else if (!result.isDone()) {
            failed(route.node(), AttemptFailure.behind(failure));
          }
        });
  }

  private void failed(String node, AttemptFailure problem) {
    selector.observe(node, problem);
    Optional<Duration> pause;
    synchronized (this) {
      sending = false;
      lastProblem = problem;
      inDoubt |= effect != Effect.NONE && problem.leavesDoubt();
      timeouts += problem.code().equals(AttemptFailure.NO_ANSWER) ? 1 : 0;
      pause =
          RetryPolicy.pause(
              problem,
              effect,
              ++failures,
              Duration.ofNanos(deadline - System.nanoTime()),
              ThreadLocalRandom.current().nextDouble());
    }
    if (problem.code().equals(AttemptFailure.NO_ANSWER) && System.nanoTime() - deadline >= 0) {
      expire();
      return;
    }
    if (pause.isEmpty() || selector.looksMisaddressed()) {
      abort(problem);
      return;
    }
    // Another node would only forward to the same overloaded leader.
    String avoided = problem.status() == 429 ? null : node;
    if (avoided != null) {
      selector.doubt(target, null);
    }
    underWay = Threads.after(pause.get().toNanos(), () -> attempt(avoided, CallMode.GOES_ON));
  }
}

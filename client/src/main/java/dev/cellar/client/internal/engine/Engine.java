package dev.cellar.client.internal.engine;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.ApiRequest.Effect;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.HttpExchanger;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.Threads;
import dev.cellar.client.internal.engine.Call.Attempt;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Starts calls, and holds what they share: the node selector, the connections and the async queue.
 */
public final class Engine {
  private static final AttemptFailure CLOSED =
      AttemptFailure.of(0, "closed", "the client is closed");

  /** What an async call counts against the client's queue, besides its bodies. */
  private static final int CALL_BYTES = 1024;

  public final Turns turns = new Turns();

  final Coalescer coalescer = new Coalescer(this);

  final NodeSelector selector;
  private final HttpExchanger transport;

  private final RetryPolicy policy;
  private final long maxQueuedBytes;
  private final AtomicLong queuedBytes = new AtomicLong();
  private final Set<Call<?>> calls = ConcurrentHashMap.newKeySet();
  private final String idPrefix = UUID.randomUUID().toString().replace("-", "").substring(0, 22);
  private final AtomicLong lastId = new AtomicLong();
  private final Supplier<@Nullable String> traceparent;
  private volatile boolean closed;

  public Engine(
      HttpExchanger transport,
      NodeSelector selector,
      RetryPolicy policy,
      long maxQueuedBytes,
      Supplier<@Nullable String> traceparent) {
    this.traceparent = traceparent;
    this.transport = transport;
    this.selector = selector;
    this.policy = policy;
    this.maxQueuedBytes = maxQueuedBytes;
  }

  /** Gives an operation its request id. */
  OperationRequest identify(OperationRequest operation) {
    return operation.needsRequestId() ? operation.with(operation.options(), newId()) : operation;
  }

  /** That of the calling thread. */
  @Nullable String traceparent() {
    return traceparent.get();
  }

  String newId() {
    return idPrefix + Long.toString(lastId.incrementAndGet(), Character.MAX_RADIX);
  }

  /** Repeats {@code send} until it succeeds, is refused or runs out of time. */
  <T> CompletableFuture<T> retry(
      CallMode mode,
      Target target,
      Effect effect,
      Duration holdTime,
      Function<Attempt, CompletableFuture<T>> send) {
    long deadline = System.nanoTime() + policy.timeout().plus(holdTime).toNanos();
    Call<T> call = new Call<>(selector, policy, target, effect, deadline, traceparent.get(), send);
    calls.add(call);
    Futures.whenDone(call.result, (value, failure) -> calls.remove(call));
    if (closed) {
      call.abort(CLOSED);
    } else {
      call.start(mode);
    }
    return call.result;
  }

  /** Makes a call that any node can take, and waits for it. */
  public <T> T await(ApiRequest request, Function<Reply, T> read) {
    return Futures.await(
        request(CallMode.WAITS, Target.ANY, request, read), request.effect() != Effect.NONE);
  }

  /** Starts a call that any node can take. */
  public <T> CompletableFuture<T> request(ApiRequest request, Function<Reply, T> read) {
    return request(CallMode.GOES_ON, Target.ANY, request, read);
  }

  /** Sends the same request in each attempt. */
  <T> CompletableFuture<T> request(
      CallMode mode, Target target, ApiRequest request, Function<Reply, T> read) {
    return retry(
        mode,
        target,
        request.effect(),
        request.holdTime(),
        attempt -> {
          // What cannot be resent gains nothing from being given up early.
          Duration timeout =
              request.effect() == Effect.EACH_TIME ? policy.timeout() : attempt.timeout();
          return exchange(target, attempt.within(timeout), request, read);
        });
  }

  /** One request and the reading of its reply. Cancelling the future abandons the request. */
  <T> CompletableFuture<T> exchange(
      Target target, Attempt attempt, ApiRequest request, Function<Reply, T> read) {
    String node = attempt.route().node();
    ApiRequest traced = request.header("traceparent", attempt.traceparent());
    CompletableFuture<Reply> sent =
        Futures.started(() ->
            attempt.mode() == CallMode.WAITS
                ? transport.sendHere(node, traced, attempt.timeout(), attempt.deadline())
                : transport.send(node, traced, attempt.timeout()));
    CompletableFuture<T> value =
        sent.thenApply(reply -> {
          if (reply.wasForwarded() && target.row() != null) {
            selector.doubt(target, node);
          }
          return read.apply(reply);
        });
    Futures.whenDone(value, (unused, failure) -> sent.cancel(false));
    return value;
  }

  /**
   * Runs a call for a caller that does not wait. Blocking calls are bounded by their threads; these
   * are bounded here, by the bytes that they hold.
   */
  public <S, T> CompletableFuture<T> async(
      long bodyBytes, Supplier<CompletableFuture<S>> start, Function<S, T> convert) {
    long bytes = CALL_BYTES + bodyBytes;
    long before = queuedBytes.getAndAdd(bytes);
    if (before > 0 && before + bytes > maxQueuedBytes) {
      queuedBytes.addAndGet(-bytes);
      String detail = "this client has too many calls under way; wait for some to finish";
      return CompletableFuture.failedFuture(
          AttemptFailure.of(ErrorCode.OVERLOADED, detail).toException(false));
    }
    CompletableFuture<S> call = Futures.started(start);
    CompletableFuture<T> visible = new CompletableFuture<>();
    Futures.whenDone(
        call.thenApply(convert),
        (@Nullable T value, @Nullable Throwable failure) -> {
          queuedBytes.addAndGet(-bytes);
          Threads.CALLBACKS.execute(() -> Futures.settle(visible, value, failure));
        });
    Futures.whenDone(visible, (value, failure) -> call.cancel(false));
    return visible;
  }

  public Duration timeout() {
    return policy.timeout();
  }

  public boolean closed() {
    return closed;
  }

  public void close() {
    closed = true;
    calls.forEach(call -> call.abort(CLOSED));
    transport.close();
  }
}

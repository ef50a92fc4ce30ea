package dev.cellar.client.internal.engine;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.Consistency;
import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.OperationAnswer;
import dev.cellar.client.internal.Threads;
import dev.cellar.client.internal.engine.Call.Attempt;
import dev.cellar.client.internal.engine.Lane.InFlight;
import dev.cellar.client.internal.engine.Lane.Waiting;
import dev.cellar.client.internal.engine.NodeSelector.Destination;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Sends single-cell operations. One that finds its lane free goes at once and alone, on its
 * caller's thread if that waits; those that arrive while the lane is busy leave together in its
 * next request.
 */
final class Coalescer {
  static final int MAX_SHARED_BODY_BYTES = 64 << 10;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  /** A lane has one timer, and only while calls wait in it. */
  private static final long TICK_NANOS = 25_000_000;

  /** Past this many, idle lanes are forgotten. */
  private static final int MAX_LANES = 4096;

  /** Reads never wait for a write's fsync, nor one shard's operations for another's. */
  private record LaneKey(
      Destination route, DatastoreCalls calls, boolean writes, Consistency consistency) {
    /** Where a caller that both reads and writes goes next. */
    LaneKey sibling() {
      return new LaneKey(route, calls, !writes, consistency);
    }
  }

  private final Engine engine;

  /** Each lane is its own lock. */
  private final Map<LaneKey, Lane> lanes = new ConcurrentHashMap<>();

  Coalescer(Engine engine) {
    this.engine = engine;
  }

  /** Makes one attempt. It fails with a {@link AttemptFailure.Thrown}. */
  CompletableFuture<OperationResult> send(
      Attempt attempt, DatastoreCalls calls, OperationRequest operation, ReadOptions read) {

    LaneKey key = new LaneKey(attempt.route(), calls, operation.writes(), read.consistency());
    Waiting waiting = new Waiting(operation, read, attempt.timeout(), new CompletableFuture<>());
    if (!canShare(operation, read) || attempt.traceparent() != null) {
      detach(key, waiting, attempt);
      return waiting.result();
    }
    Lane lane = laneOf(key);
    InFlight ready;
    synchronized (lane) {
      lane.add(waiting);
      ready = lane.take();
      keepTicking(key, lane);
    }
    // An interrupt ends the request that its thread is making, so a caller makes only its own.
    boolean own =
        ready != null && ready.operations.size() == 1 && ready.operations.get(0).equals(waiting);
    launch(key, lane, ready, own ? attempt : null);
    return waiting.result();
  }

  private static boolean canShare(OperationRequest operation, ReadOptions read) {
    Json body = operation.body();
    return !operation.needsBatch()
        && read.version() == null
        && read.asOf() == null
        && (body == null || (body.size() <= MAX_SHARED_BODY_BYTES && !operation.isPadded()));
  }

  private Lane laneOf(LaneKey key) {
    Lane known = lanes.get(key);
    if (known != null) {
      return known;
    }
    if (lanes.size() >= MAX_LANES) {
      // A lane goes on working for a caller that has just taken it.
      lanes
          .values()
          .removeIf(lane -> {
            synchronized (lane) {
              return lane.idle();
            }
          });
    }
    return lanes.computeIfAbsent(key, unused -> new Lane(key.writes() ? 1 : Lane.FEW_READERS));
  }

  /** The caller holds the lane's lock. */
  private void keepTicking(LaneKey key, Lane lane) {
    if (!lane.ticking && lane.hasWaiting()) {
      lane.ticking = true;
      Runnable tick =
          () -> {
            lane.ticking = false;
            lane.tick();
          };
      Future<?> unused = Threads.after(TICK_NANOS, () -> launchNext(key, lane, tick));
    }
  }

  private void launch(LaneKey key, Lane lane, @Nullable InFlight flight, @Nullable Attempt own) {
    if (flight == null) {
      return;
    }
    long start = System.nanoTime();
    Futures.whenDone(
        exchange(key, flight.operations, own),
        (answers, failure) -> {
          AttemptFailure problem = problemOf(failure);
          // A lone caller comes back as soon as it has its answer, and must find the lane free.
          release(key, lane, flight, System.nanoTime() - start, problem);
          Map<LaneKey, Lane> held =
              flight.operations.size() > 1 ? hold(key, key.sibling()) : Map.of();
          try {
            deliver(key, flight.operations, answers, problem);
          } finally {
            held.forEach((heldKey, heldLane) -> launchNext(heldKey, heldLane, heldLane::letGo));
            launchNext(key, lane, () -> {});
          }
        });
  }

  /** The first caller to be woken would otherwise take its lane, and leave without the rest. */
  private Map<LaneKey, Lane> hold(LaneKey... keys) {
    Map<LaneKey, Lane> held = new HashMap<>();
    for (LaneKey key : keys) {
      Lane lane = lanes.get(key);
      if (lane != null) {
        synchronized (lane) {
          lane.hold();
        }
        held.put(key, lane);
      }
    }
    return held;
  }

  private void release(
      LaneKey key, Lane lane, InFlight flight, long nanos, @Nullable AttemptFailure problem) {
    List<Waiting> unsentCalls = List.of();
    long pause = 0;
    synchronized (lane) {
      lane.release(flight);
      if (problem != null && problem.blamesNode()) {
        unsentCalls = lane.clear();
      } else if (key.writes()) {
        pause = lane.pauseFor(flight.operations.size());
      }
    }
    if (pause != 0) {
      long number = pause;
      Future<?> unused =
          Threads.after(
              Math.min(nanos, MAX_PAUSE_NANOS),
              () -> launchNext(key, lane, () -> lane.endPause(number)));
    }
    if (problem != null) {
      // These never left, so they can go to another node with nothing in doubt.
      AttemptFailure unsent = AttemptFailure.of(0, AttemptFailure.UNREACHABLE, problem.detail());
      engine.selector.observe(key.route().node(), problem);
      unsentCalls.forEach(waiting -> waiting.result().completeExceptionally(unsent.thrown()));
    }
  }

  private void launchNext(LaneKey key, Lane lane, Runnable change) {
    InFlight next;
    synchronized (lane) {
      change.run();
      next = lane.take();
      keepTicking(key, lane);
    }
    launch(key, lane, next, null);
  }

  /** Sends an operation by itself, outside its lane. */
  private void detach(LaneKey key, Waiting waiting, @Nullable Attempt own) {
    CompletableFuture<List<OperationAnswer>> answer = exchange(key, List.of(waiting), own);
    Futures.whenDone(waiting.result(), (result, failure) -> answer.cancel(false));
    Futures.whenDone(
        answer, (answers, failure) -> deliver(key, List.of(waiting), answers, problemOf(failure)));
  }

  /** {@code own} is the attempt of a lone operation whose own thread this is. */
  private CompletableFuture<List<OperationAnswer>> exchange(
      LaneKey key, List<Waiting> operations, @Nullable Attempt own) {
    Waiting first = operations.get(0);
    OperationRequest operation = first.operation();
    DatastoreCalls calls = key.calls();
    Attempt attempt =
        own != null
            ? own
            : Attempt.inBackground(
                key.route(), Collections.max(operations.stream().map(Waiting::timeout).toList()));
    Target target = new Target(calls.name(), operation.row(), key.consistency());
    if (operations.size() == 1 && !operation.needsBatch()) {
      ApiRequest alone = operation.alone(calls.name(), first.read());

      return engine.exchange(
          target,
          attempt,
          key.writes() ? alone.query("w", calls.w()) : alone.query("r", calls.r()),
          reply -> List.of(reply.answer(key.writes(), operation.row(), operation.column())));
    }
    List<OperationRequest> shared = operations.stream().map(Waiting::operation).toList();

    return engine.exchange(
        target,
        attempt,
        calls.batchRequest(shared, key.consistency()),
        reply -> OperationAnswer.readBatch(reply.body(), shared.size()));
  }

  private void deliver(
      LaneKey key,
      List<Waiting> operations,
      @Nullable List<OperationAnswer> answers,
      @Nullable AttemptFailure shared) {
    for (int i = 0; i < operations.size(); i++) {
      Waiting waiting = operations.get(i);
      OperationAnswer answer = answers == null ? OperationAnswer.failed(shared) : answers.get(i);
      AttemptFailure problem = answer.failureOf(waiting.operation().writes());
      if (problem == null) {
        waiting.result().complete(OperationResult.of(answer));
      } else if (operations.size() > 1 && mayBeCausedBySharing(problem, answers == null)) {
        detach(key, waiting, null);
      } else {
        waiting.result().completeExceptionally(problem.thrown());
      }
    }
  }

  /** Whether another operation of the request, or their joint size, may have caused the refusal. */
  private static boolean mayBeCausedBySharing(AttemptFailure problem, boolean wholeRequest) {
    return problem.status() == 413 || (wholeRequest && problem.status() == 400);
  }

  private static @Nullable AttemptFailure problemOf(@Nullable Throwable failure) {
    return failure == null ? null : AttemptFailure.behind(failure);
  }
}

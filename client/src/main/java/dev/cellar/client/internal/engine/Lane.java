package dev.cellar.client.internal.engine;

import dev.cellar.client.ReadOptions;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A queue of operations that can share a request, and the rule for when the next request leaves. It
 * is not thread-safe.
 *
 * <p>Busy callers send their next write just after an answer. A short pause lets them join the next
 * request, which doubles the writes that share an fsync. After a pause that few callers join, the
 * next pauses are skipped.
 */
final class Lane {
  static final int MAX_OPERATIONS = 256;
  static final int MAX_BYTES = 1 << 20;

  /** Operations wait for one request in flight, unless it is slow or they fill the next. */
  static final int MAX_IN_FLIGHT = 8;

  /** So few readers gain less from sharing a request than they lose by waiting for it. */
  static final int FEW_READERS = 4;

  /** How many requests must end with few callers about before the lane counts them as few. */
  private static final int CALM_REQUESTS = 64;

  private static final int SLOW_TICKS = 2;
  private static final int PAUSES_SKIPPED = 8;

  record Waiting(
      OperationRequest operation,
      ReadOptions read,
      Duration timeout,
      CompletableFuture<OperationResult> result) {
    int bytes() {
      return operation.maxBytes();
    }
  }

  /** A request that has left. */
  static final class InFlight {
    final List<Waiting> operations;
    private int ticks;

    private InFlight(List<Waiting> operations) {
      this.operations = operations;
    }
  }

  private final Queue<Waiting> queue = new ArrayDeque<>();
  private final List<InFlight> flights = new ArrayList<>();
  private long queuedBytes;
  private int holds;
  private long pauses;

  /** The number of the pause under way, or 0. */
  private long pause;

  /** The queue length that ends the pause early. */
  private int enough;

  /** The queue length below which the pause was not worth its time. */
  private int worthwhile;

  private int pausesToSkip;

  /** Up to this many callers each send at once. */
  private final int abreast;

  private int crowdedFor;

  /** Whether a timer is due to call {@link #tick}. */
  boolean ticking;

  Lane(int abreast) {
    this.abreast = abreast;
  }

  void add(Waiting waiting) {
    queue.add(waiting);
    queuedBytes += waiting.bytes();
  }

  /** Takes the next request, if it is time for one. */
  @Nullable InFlight take() {
    boolean full = queue.size() >= MAX_OPERATIONS || queuedBytes >= MAX_BYTES;
    if (flights.size() >= MAX_IN_FLIGHT || (!full && (awaitsAnswer() || awaitsCallers()))) {
      return null;
    }
    pause = 0;
    List<Waiting> taken = new ArrayList<>();
    int bytes = 0;
    while (!queue.isEmpty()
        && taken.size() < MAX_OPERATIONS
        && bytes + queue.element().bytes() <= MAX_BYTES) {
      Waiting next = queue.remove();
      queuedBytes -= next.bytes();
      if (!next.result().isDone()) {
        taken.add(next);
        bytes += next.bytes();
      }
    }
    if (taken.isEmpty()) {
      return null;
    }
    InFlight flight = new InFlight(taken);
    flights.add(flight);
    return flight;
  }

  /** Ages the requests. A slow one may be waiting for another partition, so the next overtakes. */
  void tick() {
    flights.forEach(flight -> flight.ticks++);
  }

  /** Notes that a request has ended. */
  void release(InFlight flight) {
    flights.remove(flight);
    int callers = flight.operations.size() + flights.size() + queue.size();
    crowdedFor = callers > abreast ? CALM_REQUESTS : Math.max(0, crowdedFor - 1);
  }

  /** Keeps the next request back until {@link #letGo}. */
  void hold() {
    holds++;
  }

  void letGo() {
    holds--;
  }

  /** Pauses for most of the callers that were just answered. Returns the pause's number, or 0. */
  long pauseFor(int answered) {
    if (!flights.isEmpty() || answered + queue.size() == 1 || pausesToSkip > 0) {
      pausesToSkip = Math.max(0, pausesToSkip - 1);
      return 0;
    }
    enough = queue.size() + answered - answered / 8;
    worthwhile = queue.size() + (answered + 3) / 4;
    pause = ++pauses;
    return pause;
  }

  /** Says that a pause has lasted long enough. It may have ended already. */
  void endPause(long number) {
    if (pause == number) {
      pause = 0;
      pausesToSkip = queue.size() < worthwhile ? PAUSES_SKIPPED : 0;
    }
  }

  /** Takes all that wait. */
  List<Waiting> clear() {
    List<Waiting> all = List.copyOf(queue);
    queue.clear();
    queuedBytes = 0;
    return all;
  }

  boolean hasWaiting() {
    return !queue.isEmpty();
  }

  boolean idle() {
    return flights.isEmpty() && queue.isEmpty() && pause == 0 && holds == 0;
  }

  private boolean awaitsAnswer() {
    return flights.size() >= (crowdedFor > 0 ? 1 : abreast)
        && flights.get(flights.size() - 1).ticks < SLOW_TICKS;
  }

  private boolean awaitsCallers() {
    return holds > 0 || (pause != 0 && queue.size() < enough);
  }
}

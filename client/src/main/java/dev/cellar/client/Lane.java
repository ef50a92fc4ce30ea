package dev.cellar.client;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Operations that can share a request, and when the next request leaves. Not thread-safe.
 *
 * <p>Busy callers are back with their next write just after an answer. A pause for them doubles
 * what shares a request and an fsync. Where a pause brings few back, the next ones are left out.
 */
final class Lane {
  static final int MAX_OPERATIONS = 256;
  static final int MAX_BYTES = 1 << 20;

  /** Operations wait for one request in flight, unless it is slow or they fill the next. */
  static final int MAX_IN_FLIGHT = 8;

  private static final int PAUSES_LEFT_OUT = 8;
  private static final AtomicLong PAUSES = new AtomicLong();

  record Waiting(
      Envelope envelope, ReadOptions read, Duration timeout, CompletableFuture<Result> result) {
    int bytes() {
      return envelope.operation().maxBytes();
    }
  }

  /** A request that has left. */
  static final class Flight {
    private boolean slow;
    private boolean ended;
  }

  private final Queue<Waiting> queue = new ArrayDeque<>();
  private long queuedBytes;
  private int inFlight;
  private int slow;
  private long pause;
  private int enough;
  private int worthwhile;
  private int toLeaveOut;

  void add(Waiting waiting) {
    queue.add(waiting);
    queuedBytes += waiting.bytes();
  }

  /** Takes the next request's operations, or none if it is not yet time for one. */
  List<Waiting> take() {
    boolean full = queue.size() >= MAX_OPERATIONS || queuedBytes >= MAX_BYTES;
    if (inFlight >= MAX_IN_FLIGHT || (!full && (inFlight > slow || awaitsCallers()))) {
      return List.of();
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
    inFlight += taken.isEmpty() ? 0 : 1;
    return taken;
  }

  /**
   * Lets the next request overtake one that has not ended, which may wait for another partition.
   */
  void overtake(Flight flight) {
    if (!flight.ended) {
      flight.slow = true;
      slow++;
    }
  }

  /** Notes that a request has ended. */
  void release(Flight flight) {
    flight.ended = true;
    slow -= flight.slow ? 1 : 0;
    inFlight--;
  }

  /** Pauses for most of the callers that were just answered. Returns the pause's number, or 0. */
  long pauseFor(int answered) {
    if (inFlight > 0 || answered + queue.size() == 1 || toLeaveOut > 0) {
      toLeaveOut = Math.max(0, toLeaveOut - 1);
      return 0;
    }
    enough = queue.size() + answered - answered / 8;
    worthwhile = queue.size() + (answered + 3) / 4;
    pause = PAUSES.incrementAndGet();
    return pause;
  }

  /** Says that a pause has lasted long enough. It may have ended already. */
  void endPause(long number) {
    if (pause == number) {
      pause = 0;
      toLeaveOut = queue.size() < worthwhile ? PAUSES_LEFT_OUT : 0;
    }
  }

  /** Takes all that wait. */
  List<Waiting> clear() {
    List<Waiting> all = List.copyOf(queue);
    queue.clear();
    queuedBytes = 0;
    return all;
  }

  boolean idle() {
    return inFlight == 0 && pause == 0;
  }

  private boolean awaitsCallers() {
    return pause != 0 && queue.size() < enough;
  }
}

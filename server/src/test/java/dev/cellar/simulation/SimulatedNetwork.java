package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MICROS;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.RpcTransport;
import dev.cellar.util.Bytes;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.function.Function;

/** Carries calls between machines, and delays, repeats and drops requests and replies. */
final class SimulatedNetwork {
  private final Scheduler scheduler;
  private final Map<String, Machine> machines = new LinkedHashMap<>();

  /** The chance of each kind of mishap, for each message and each log entry. */
  double mishaps;

  /**
   * Told of each message's type as its handler begins and ends. False loses the request or the
   * reply.
   */
  BiPredicate<String, Boolean> passes = (_, _) -> true;

  /** The requests that are on their way or being handled. */
  private int open;

  SimulatedNetwork(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  void add(Machine machine) {
    machines.put(machine.address(), machine);
  }

  boolean quiet() {
    return open == 0;
  }

  boolean mishap(String kind) {
    boolean happens = scheduler.chance(mishaps);
    if (happens) {
      scheduler.note(kind, "");
    }
    return happens;
  }

  long delay() {
    return scheduler.chance(mishaps) ? scheduler.upTo(300) : 100 * MICROS + scheduler.upTo(2);
  }

  RpcTransport transportOf(Machine from) {
    SimulatedProcess sender = from.process;
    return (address, type, scope, message, _) -> {
      sender.checkAlive();
      Call call =
          new Call(
              from,
              machines.get(address),
              to -> {
                pass(type, false, to.process);
                Bytes reply = to.rpc.receive(type, scope, message);
                pass(type, true, to.process);
                return reply;
              });
      call.send();
      return call.reply;
    };
  }

  private void pass(String type, boolean handled, SimulatedProcess receiver) {
    if (!passes.test(type, handled)) {
      throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, type + " was lost");
    }
    receiver.checkAlive();
  }

  private final class Call {
    final CompletableFuture<Bytes> reply = new CompletableFuture<>();
    private final Machine from;
    private final Machine to;
    private final Function<Machine, Bytes> handler;
    private final boolean repeated = mishap("repeated request");

    Call(Machine from, Machine to, Function<Machine, Bytes> handler) {
      this.from = from;
      this.to = to;
      this.handler = handler;
    }

    void send() {
      travel(delay());
      if (repeated) {
        travel(scheduler.upTo(400));
      }
      if (mishap("broken connection")) {
        breakOff(); // The request may still arrive, even after the sender's next try.
      }
    }

    private void travel(long nanos) {
      open++;
      scheduler.after(nanos, this::arrive);
    }

    private void arrive() {
      if (from.side != to.side || mishap("dropped request")) {
        open--;
        breakOff();
      } else if (!to.listening()) {
        open--;
        refuse(new ProblemException(ErrorCode.NOT_LEADER, to + " refused the connection"));
      } else {
        SimulatedProcess receiver = to.process;
        receiver.start("handler", () -> handle(receiver));
      }
    }

    private void handle(SimulatedProcess receiver) {
      Runnable answer = this::breakOff;
      try {
        receiver.checkAlive();
        Bytes result = handler.apply(to);
        answer = () -> reply.complete(result);
      } catch (ProblemException e) {
        answer = () -> refuse(e);
      } finally {
        open--;
        boolean lost = !receiver.alive() || from.side != to.side || mishap("dropped reply");
        scheduler.after(delay(), lost ? this::breakOff : answer);
      }
    }

    /** A transport that has sent two copies cannot promise that neither took effect. */
    private void refuse(ProblemException refusal) {
      reply.completeExceptionally(repeated ? refusal.problem().inDoubt().exception() : refusal);
    }

    private void breakOff() {
      scheduler.after(
          scheduler.upTo(150),
          () ->
              reply.completeExceptionally(
                  new ProblemException(ErrorCode.OUTCOME_UNKNOWN, to + " did not answer")));
    }
  }
}

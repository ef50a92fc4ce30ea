package dev.cellar.audit;

import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Signal;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One message to several nodes, whose answers are counted as they come, so that a frozen node
 * delays nobody. The calls have threads of their own, and so leave no doubt on the user's request.
 */
final class KeeperCalls<R> {
  private final Rpc rpc;
  private final Message<R> message;
  private final Deadline deadline = ShardRouter.deadline();
  private final Signal signal = new Signal();
  private final AtomicInteger running = new AtomicInteger();
  private final Map<Node, R> answers = new ConcurrentHashMap<>();
  private volatile String failure = "no answer came in time";

  KeeperCalls(Rpc rpc, Message<R> message) {
    this.rpc = rpc;
    this.message = message;
  }

  void send(Collection<Node> nodes) {
    running.addAndGet(nodes.size());
    for (Node node : nodes) {
      var _ = Environment.current().start("", () -> call(node));
    }
  }

  /** Returns whether so many have answered, once they have, or cannot, or the time is up. */
  boolean await(int wanted, Deadline until) {
    signal.await(() -> running.get() == 0 || answers.size() >= wanted, until);
    return answers.size() >= wanted;
  }

  /** The same for as long as a request may take. */
  boolean await(int wanted) {
    return await(wanted, deadline);
  }

  Map<Node, R> answers() {
    return Map.copyOf(answers);
  }

  String lastFailure() {
    return failure;
  }

  private void call(Node node) {
    try {
      answers.put(node, rpc.call(node.address(), node.id(), message, deadline));
    } catch (ProblemException e) {
      failure = e.problem().detail();
    } finally {
      running.decrementAndGet();
      signal.raise();
    }
  }
}

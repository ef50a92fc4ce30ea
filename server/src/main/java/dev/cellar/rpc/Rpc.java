package dev.cellar.rpc;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;

/**
 * Typed calls between nodes. A call to this node itself is a plain method call. The scope names the
 * group that a message is meant for, since an address may have passed to another.
 */
public final class Rpc {
  private static final ClassValue<Type> REPLY_TYPES =
      new ClassValue<>() {
        @Override
        protected Type computeValue(Class<?> message) {
          return WireCodec.typeArgument(message, Message.class);
        }
      };

  private record Route(Class<?> type, BiFunction<String, Object, Object> handler) {}

  private final String address;
  private final RpcTransport transport;
  private final Map<String, Route> routes = new ConcurrentHashMap<>();

  public Rpc(String address, RpcTransport transport) {
    this.address = address;
    this.transport = transport;
  }

  public String address() {
    return address;
  }

  /** The handler gets the scope and the message, on a thread that may block. */
  public <R, M extends Message<R>> void serve(Class<M> type, BiFunction<String, M, R> handler) {
    Route route =
        new Route(
            type,
            (scope, message) ->
                new WriteDoubt().track(() -> handler.apply(scope, type.cast(message))));
    if (routes.putIfAbsent(WireCodec.nameOf(type), route) != null) {
      throw new IllegalStateException("two messages are named " + WireCodec.nameOf(type));
    }
  }

  public <R> R call(String to, String scope, Message<R> message, Deadline deadline) {
    return call(to, scope, message, deadline, () -> false);
  }

  /** Stops waiting once {@code superseded}, which saves waiting out a frozen node. */
  public <R> R call(
      String to, String scope, Message<R> message, Deadline deadline, BooleanSupplier superseded) {
    boolean tookEffect = !message.readOnly();
    try {
      R reply = exchange(to, scope, message, deadline, superseded);
      tookEffect = message.tookEffect(reply);
      return reply;
    } catch (ProblemException e) {
      tookEffect &= e.problem().doubtful();
      throw e;
    } finally {
      if (tookEffect) {
        WriteDoubt.note();
      }
    }
  }

  @SuppressWarnings("unchecked") // serve() and Wire tie each reply to its message's type argument.
  private <R> R exchange(
      String to, String scope, Message<R> message, Deadline deadline, BooleanSupplier superseded) {
    String type = WireCodec.nameOf(message.getClass());
    if (to.equals(address)) {
      return (R) route(type).handler.apply(scope, message);
    }
    CompletableFuture<Bytes> reply =
        transport.send(to, type, scope, WireCodec.encode(message), deadline);
    do {
      Optional<Bytes> answer = Deadline.inMillis(100).await(reply);
      if (answer.isPresent()) {
        return (R) WireCodec.decode(answer.get(), REPLY_TYPES.get(message.getClass()));
      }
    } while (!deadline.passed() && !superseded.getAsBoolean());
    throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, to + " did not answer in time");
  }

  /** Answers a message that came from another node. */
  public Bytes receive(String type, String scope, Bytes message) {
    Route route = route(type);
    return WireCodec.encode(
        route.handler.apply(scope, WireCodec.decode(message, route.type)),
        REPLY_TYPES.get(route.type));
  }

  private Route route(String type) {
    Route route = routes.get(type);
    if (route == null) {
      throw new ProblemException(ErrorCode.NOT_LEADER, address + " does not serve " + type);
    }
    return route;
  }
}

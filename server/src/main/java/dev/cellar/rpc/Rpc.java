package dev.cellar.rpc;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import dev.cellar.util.TimeSpent;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.List;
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
public class Rpc {
  private static final Map<Class<?>, Type> REPLY_TYPES = new ConcurrentHashMap<>();

  private record Handler(Class<?> type, BiFunction<String, Object, Object> function) {}

  private final String address;
  private final RpcTransport transport;
  private final Map<String, Handler> handlers = new ConcurrentHashMap<>();

  public Rpc(String address, RpcTransport transport) {
    this.address = address;
    this.transport = transport;
  }

  public String address() {
    return address;
  }

  /** The function gets the scope and the message, on a thread that may block. */
  public <R, M extends Message<R>> void serve(Class<M> type, BiFunction<String, M, R> function) {
    Handler handler =
        new Handler(
            type,
            (scope, message) ->
                new WriteDoubt().track(() -> function.apply(scope, type.cast(message))));
    if (handlers.putIfAbsent(WireCodec.nameOf(type), handler) != null) {
      throw new IllegalStateException("two messages are named " + WireCodec.nameOf(type));
    }
  }

  public <R> R call(String to, String scope, Message<R> message, Deadline deadline) {
    return call(to, scope, message, deadline, () -> false);
  }

  /** Calls a node about no group in particular. Empty if it fails or does not answer in time. */
  public <R> Optional<R> ask(String to, Message<R> message, long millis) {
    try {
      return Optional.of(call(to, "", message, Deadline.inMillis(millis)));
    } catch (ProblemException _) {
      return Optional.empty();
    }
  }

  /** Asks several nodes side by side, and returns the answers that came. */
  public <R> List<R> askAll(Collection<String> addresses, Message<R> message, long millis) {
    return Parallel.map(addresses, to -> ask(to, message, millis)).stream()
        .flatMap(Optional::stream)
        .toList();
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

  @SuppressWarnings(
      "unchecked") // serve() and WireCodec tie each reply to its message's type argument.
  private <R> R exchange(
      String to, String scope, Message<R> message, Deadline deadline, BooleanSupplier superseded) {
    String type = WireCodec.nameOf(message.getClass());
    if (to.equals(address)) {
      return (R) handler(type).function.apply(scope, message);
    }
    Blocking.expect();
    CompletableFuture<Bytes> reply =
        transport.send(to, type, scope, WireCodec.encode(message), deadline);
    try (var _ = TimeSpent.on(TimeSpent.On.NODES)) {
      do {
        Optional<Bytes> answer = Deadline.inMillis(100).await(reply);
        if (answer.isPresent()) {
          return (R) decode(answer.get(), replyType(message.getClass()), ErrorCode.OUTCOME_UNKNOWN);
        }
      } while (!deadline.passed() && !superseded.getAsBoolean());
    }
    throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, to + " did not answer in time");
  }

  /** Answers a message that came from another node. */
  public Bytes receive(String type, String scope, Bytes message) {
    Handler handler = handler(type);
    if (!Message.Quick.class.isAssignableFrom(handler.type)) {
      Blocking.expect();
    }
    return WireCodec.encode(
        handler.function.apply(scope, decode(message, handler.type, ErrorCode.REFUSED)),
        replyType(handler.type));
  }

  /** A request that is not understood has not been carried out. After such a reply, it may have. */
  private Object decode(Bytes bytes, Type type, ErrorCode ifUnknown) {
    try {
      return WireCodec.decode(bytes, type);
    } catch (UnknownNameException e) {
      throw new ProblemException(ifUnknown, address + " " + e.getMessage());
    }
  }

  private static Type replyType(Class<?> message) {
    return REPLY_TYPES.computeIfAbsent(message, it -> WireCodec.typeArgument(it, Message.class));
  }

  private Handler handler(String type) {
    Handler handler = handlers.get(type);
    if (handler == null) {
      throw new ProblemException(ErrorCode.NOT_LEADER, address + " does not serve " + type);
    }
    return handler;
  }
}

package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.engine.OnceRequest;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.StepRequest;
import dev.cellar.client.internal.engine.TransactionRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A handler's writes, which take effect once for its change: whichever consumers run the handler,
 * however often, and also after a restore. Each call says whether it wrote. A later delivery may
 * compute other bodies, such as a fresh timestamp, and the first ones stand.
 *
 * <p>{@link #transact} does all of a handler's work at once, and is known by the change alone. Any
 * other call is known by its cell, and by how many writes to that cell came before it. So there,
 * rows and columns must follow from the change, never from a clock or a random number. If the
 * handler went on from a refusal to write that cell, later deliveries get that refusal too, and so
 * take the same path. One thread at a time may use it.
 */
public final class Once {
  /** The refusals of a transaction that a plain write may not meet. */
  private static final Set<ErrorCode> UNFIT =
      Set.of(ErrorCode.TOO_LARGE, ErrorCode.UNSUPPORTED, ErrorCode.VERSION_CONFLICT);

  private final Subscription source;
  private final CellarClient client;
  private final String change;
  private final WriteCounts counts = new WriteCounts();
  private boolean transacted;

  Once(Subscription source, Change change) {
    this.source = source;
    this.change = change.id();
    client = source.client;
  }

  /**
   * Runs a function as {@link CellarClient#transact(Transaction.Action)} does, and commits its
   * writes unless an earlier delivery's have been. Then it gives false, even if the function
   * throws. It also gives false if the function writes nothing. A change has one such transaction.
   */
  public boolean transact(Transaction.Action function) {
    counts.requireNotOvertaken();
    if (transacted) {
      throw new IllegalStateException("a change has one once.transact; do all the work in it");
    }
    OnceRequest once = request(List.of(new OnceRequest.Step("", counts.isEmpty() ? 1 : null, "")));
    AtomicBoolean wrote = new AtomicBoolean();
    try {
      Transaction.run(
          client,
          tx -> {
            function.run(tx);
            return tx;
          },
          steps -> wrote.set(send(steps, once) == null));
    } catch (OutcomeUnknownException e) {
      throw e;
    } catch (RuntimeException e) {
      // The function may have been put off by what an earlier delivery wrote.
      if (send(List.of(), once.asProbe()) == null) {
        throw e;
      }
    }
    transacted = true;
    return wrote.get();
  }

  public boolean put(String datastore, String row, String column, Json body) {
    return write(datastore, Operation.put(row, column, body));
  }

  public boolean patch(String datastore, String row, String column, Json patch) {
    return write(datastore, Operation.patch(row, column, patch));
  }

  public boolean update(String datastore, String row, String column, Update update) {
    return write(datastore, Operation.update(row, column, update));
  }

  /** Throws {@link NotFoundException} if the cell is absent, and this change did not delete it. */
  public boolean delete(String datastore, String row, String column) {
    return write(datastore, Operation.delete(row, column));
  }

  /** Any write, with its conditions and lifetime. */
  public boolean write(String datastore, Operation operation) {
    return atomically(datastore, List.of(operation));
  }

  /** Several writes and checks on one shard key, all or none. */
  public boolean atomically(String datastore, List<Operation> operations) {
    List<OperationRequest> requests = Operation.requests(operations);
    for (OperationRequest it : requests) {
      if (it.kind() == OperationRequest.Kind.GET || it.options().idempotencyKey() != null) {
        throw AttemptFailure.invalid("these must be writes, with no idempotency keys of their own");
      }
    }
    if (requests.stream().noneMatch(OperationRequest::writes)) {
      throw AttemptFailure.invalid("there is no write among these operations");
    }
    return run(
        operations.stream().map(it -> it.in(datastore).request).toList(),
        requests.stream().mapToLong(OperationRequest::maxBytes).sum(),
        keys -> writeKeyed(client.datastore(datastore), requests, keys));
  }

  /** Sends a message once. {@code key} is null for none. */
  public boolean send(String queue, @Nullable String key, Json body) {
    return send(queue, key, body, Duration.ZERO);
  }

  /** The same, but hidden for a while, which can be 30 days at most. */
  public boolean send(String queue, @Nullable String key, Json body, Duration delay) {
    return run(
        List.of(TransactionStep.send(queue, key, body, delay).request),
        body.size(),
        keys -> !client.queue(queue).send(key, body, keys.next(), delay).repeated());
  }

  void requireNotOvertaken() {
    counts.requireNotOvertaken();
  }

  /** {@code plainly} makes the same writes under idempotency keys, and says whether it wrote. */
  private boolean run(List<StepRequest> steps, long bytes, Predicate<Iterator<String>> plainly) {
    return counts.count(
        steps,
        named -> {
          int most = Limits.MAX_TRANSACTION_OPERATIONS;
          OnceRequest once = request(named.stream().limit(most).toList());
          try {
            if (steps.size() <= most && bytes <= Limits.MAX_TRANSACTION_BYTES) {
              return send(steps, once);
            }
          } catch (CellarException e) {
            if (UNFIT.stream().noneMatch(code -> code.is(e.code()))) {
              throw e;
            }
          }
          return runApart(steps.get(0), named, once, plainly);
        });
  }

  /**
   * Notes the try, writes, and then records the steps. Between those, the keys stand in for the
   * records. If they have been lost since an earlier try, the note makes this one fail.
   */
  private OnceRequest.@Nullable Earlier runApart(
      StepRequest first,
      List<OnceRequest.Step> named,
      OnceRequest once,
      Predicate<Iterator<String>> plainly) {
    String name = UUID.randomUUID().toString();
    OnceRequest.Earlier earlier = sendBeside(first, once.beginning(name));
    if (earlier != null) {
      return earlier;
    }
    boolean wrote;
    try {
      wrote =
          plainly.test(
              named.stream().map(it -> change + "/" + source.name() + "/" + it.write()).iterator());
    } catch (OutcomeUnknownException e) {
      throw e;
    } catch (CellarException e) {
      try {
        send(List.of(), once.cancelling(name));
      } catch (CellarException failed) {
        e.addSuppressed(failed);
      }
      throw e;
    }
    earlier = sendBeside(first, once);
    return wrote
        ? null
        : Objects.requireNonNullElse(earlier, new OnceRequest.Earlier(0, named.get(0).memo()));
  }

  /**
   * Adds a get in the write's row, whose shard then takes part. So the note, the write and the
   * record get times in that order whatever the clocks say, and no backup has a later one alone.
   */
  private OnceRequest.@Nullable Earlier sendBeside(StepRequest write, OnceRequest once) {
    if (write instanceof StepRequest.OnCell onCell) {
      Operation get = Operation.get(onCell.operation().row(), "once");
      try {
        return send(List.of(get.in(onCell.datastore()).request), once);
      } catch (CellarException e) {
        if (!ErrorCode.UNSUPPORTED.is(e.code())) {
          throw e;
        }
      }
    }
    return send(List.of(), once);
  }

  private OnceRequest request(List<OnceRequest.Step> steps) {
    return new OnceRequest(source.datastoreName(), source.name(), change, steps);
  }

  private OnceRequest.@Nullable Earlier send(List<StepRequest> steps, OnceRequest once) {
    return client.answerTo(new TransactionRequest(steps, null, once)).earlier();
  }

  private static boolean writeKeyed(
      Datastore datastore, List<OperationRequest> requests, Iterator<String> keys) {
    List<OperationRequest> keyed = new ArrayList<>();
    requests.forEach(it ->
        keyed.add(it.writes() ? it.with(it.options().idempotencyKey(keys.next()), null) : it));
    try {
      if (keyed.size() == 1) {
        return !datastore.write(keyed.get(0)).repeated();
      }
      List<Result> results = datastore.runAtomically(keyed);
      return IntStream.range(0, keyed.size())
          .anyMatch(i -> keyed.get(i).writes() && !results.get(i).written().repeated());
    } catch (ConflictException e) {
      if (!ErrorCode.IDEMPOTENCY_CONFLICT.is(e.code())) {
        throw e;
      }
      return false;
    }
  }
}

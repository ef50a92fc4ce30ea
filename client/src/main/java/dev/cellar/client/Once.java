package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.engine.OperationRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A handler's writes, each of which takes effect once for its change, whichever consumers run the
 * handler and however often within 24 hours. Each call says whether it wrote, or an earlier one
 * had.
 *
 * <p>A write is known by the group, the change, the cell, and how many writes to that cell came
 * before it in the handler. So a later delivery may compute another body, such as a fresh
 * timestamp: the first one stands. A refused write is not counted, so a loop that retries on {@link
 * PreconditionFailedException} is safe. If the handler went on from a refusal to write that cell,
 * later deliveries get that refusal too, and so take the same path. If an overlapping delivery
 * makes the refused write instead, this one fails and the change comes again. Rows and columns must
 * follow from the change, never from a clock or a random number. One thread at a time may use it.
 */
public final class Once {
  private record WrittenCell(String datastore, String row, String column) {}

  private static final Set<ErrorCode> REFUSALS =
      Set.of(
          ErrorCode.PRECONDITION_FAILED,
          ErrorCode.CELL_NOT_FOUND,
          ErrorCode.VERSION_CONFLICT,
          ErrorCode.PATCH_FAILED,
          ErrorCode.TOO_LARGE);

  private final CellarClient client;
  private final String run = Long.toHexString(ThreadLocalRandom.current().nextLong());
  private final String prefix;
  private final Map<WrittenCell, Integer> writes = new HashMap<>();

  /** For each cell, how many writes have been refused since the last that was not. */
  private final Map<WrittenCell, Integer> refusals = new HashMap<>();

  private @Nullable CellarException overtaken;

  Once(CellarClient client, String group, Change change) {
    this.client = client;
    prefix = change.id() + "/" + group + "/";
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
    requireNotOvertaken();
    Map<WrittenCell, Integer> counted = new HashMap<>();
    List<OperationRequest> keyed = new ArrayList<>();
    for (OperationRequest operation : Operation.requests(operations)) {
      if (operation.kind() == OperationRequest.Kind.CHECK) {
        keyed.add(operation);
        continue;
      }
      if (!operation.writes() || operation.options().idempotencyKey() != null) {
        throw AttemptFailure.invalid("these must be writes, with no idempotency keys of their own");
      }
      WrittenCell target = new WrittenCell(datastore, operation.row(), operation.column());
      int number = counted.getOrDefault(target, writes.getOrDefault(target, 0)) + 1;
      counted.put(target, number);
      String key =
          prefix + number + ";refusals=" + refusals.getOrDefault(target, 0) + ";run=" + run;
      keyed.add(operation.with(operation.options().idempotencyKey(key), null));
    }
    if (counted.isEmpty() && !keyed.isEmpty()) {
      throw AttemptFailure.invalid("these checks guard no write");
    }
    try {
      boolean wrote = send(client.datastore(datastore), keyed);
      writes.putAll(counted);
      refusals.keySet().removeAll(counted.keySet());
      return wrote;
    } catch (CellarException e) {
      if (ErrorCode.DELIVERY_OVERTAKEN.is(e.code())) {
        overtaken = e;
        requireNotOvertaken();
      }
      if (REFUSALS.stream().anyMatch(code -> code.is(e.code()))) {
        counted.keySet().forEach(target -> refusals.merge(target, 1, Integer::sum));
      }
      throw e;
    }
  }

  /** Sends a message once. {@code key} is null for none. */
  public boolean send(String queue, @Nullable String key, Json body) {
    requireNotOvertaken();
    WrittenCell target = new WrittenCell(queue, Objects.requireNonNullElse(key, ""), "");
    int number = writes.getOrDefault(target, 0) + 1;
    boolean sent = !client.queue(queue).send(key, body, prefix + number).repeated();
    writes.put(target, number);
    return sent;
  }

  /** Throws, and not as a refusal that a handler might go on from, once this run is overtaken. */
  void requireNotOvertaken() {
    if (overtaken != null) {
      throw new IllegalStateException(
          "another delivery of this change took another path, so it must run again", overtaken);
    }
  }

  private static boolean send(Datastore datastore, List<OperationRequest> keyed) {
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

package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.engine.OnceRequest;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.StepRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Names one delivery's single writes, by their cell and their number on it.
 *
 * <p>A refused write uses no number up, so the next has the same. When the handler runs again, the
 * first must be refused again. If it were told "done already", the next would take a new number and
 * take effect twice. So a write's memo says how many refusals came before it, and the last one's
 * code.
 */
final class WriteCounts {
  private static final Set<ErrorCode> REFUSALS =
      Set.of(
          ErrorCode.PRECONDITION_FAILED,
          ErrorCode.CELL_NOT_FOUND,
          ErrorCode.VERSION_CONFLICT,
          ErrorCode.PATCH_FAILED,
          ErrorCode.TOO_LARGE);

  /** Sends writes under these names. It gives null if it made them. */
  interface Sender {
    OnceRequest.@Nullable Earlier send(List<OnceRequest.Step> named);
  }

  /** The refusals of a cell since its last write. Stored data depends on the memo. */
  private record Refusals(int count, ErrorCode last) {
    static final Refusals NONE = new Refusals(0, ErrorCode.PRECONDITION_FAILED);

    static Refusals of(String memo) {
      return REFUSALS.stream()
          .filter(code -> memo.endsWith(" " + code.wireName()))
          .map(code -> new Refusals(Integer.parseInt(memo, 0, memo.indexOf(' '), 10), code))
          .findAny()
          .orElse(NONE);
    }

    String memo() {
      return count == 0 ? "" : count + " " + last.wireName();
    }
  }

  private final Map<String, Integer> writes = new HashMap<>();
  private final Map<String, Refusals> refusals = new HashMap<>();
  private boolean overtaken;

  boolean isEmpty() {
    return writes.isEmpty();
  }

  /** Has the steps sent, and says whether this delivery made their writes. */
  boolean count(List<StepRequest> steps, Sender sender) {
    requireNotOvertaken();
    List<String> cells =
        steps.stream().filter(StepRequest::writes).map(WriteCounts::cellOf).toList();
    Map<String, Integer> counted = new HashMap<>();
    List<OnceRequest.Step> named = new ArrayList<>();
    for (String cell : cells) {
      int number = counted.getOrDefault(cell, writes.getOrDefault(cell, 0)) + 1;
      counted.put(cell, number);
      named.add(new OnceRequest.Step(number + " " + cell, number, refusalsOf(cell).memo()));
    }
    try {
      OnceRequest.Earlier earlier = sender.send(named);
      if (earlier != null) {
        follow(Refusals.of(earlier.memo()), refusalsOf(cells.get(earlier.step())), steps);
      }
      writes.putAll(counted);
      refusals.keySet().removeAll(counted.keySet());
      return earlier == null;
    } catch (CellarException e) {
      for (ErrorCode code : REFUSALS) {
        if (code.is(e.code())) {
          counted
              .keySet()
              .forEach(it -> refusals.put(it, new Refusals(refusalsOf(it).count + 1, code)));
        }
      }
      throw e;
    }
  }

  /** Throws, and not as a refusal that a handler might go on from, once this run is overtaken. */
  void requireNotOvertaken() {
    if (overtaken) {
      throw new IllegalStateException(
          "another delivery of this change took another path, so it must run again");
    }
  }

  /** Keeps this delivery on the path of the one that wrote. */
  private void follow(Refusals theirs, Refusals ours, List<StepRequest> steps) {
    overtaken = ours.count > theirs.count;
    requireNotOvertaken();
    if (ours.count < theirs.count) {
      Optional<ErrorCode> code =
          steps.stream()
              .map(it -> refusalOf(it, theirs.last))
              .flatMap(Optional::stream)
              .findFirst();
      if (code.isPresent()) {
        throw AttemptFailure.of(code.get(), "it was refused in an earlier delivery of this change")
            .toException(false);
      }
    }
  }

  /** How a step can have been refused, if at all. Only the last refusal's code is known. */
  private static Optional<ErrorCode> refusalOf(StepRequest step, ErrorCode last) {
    if (!(step instanceof StepRequest.OnCell onCell)) {
      return Optional.empty();
    }
    OperationRequest op = onCell.operation();
    WriteOptions options = op.options();
    boolean updates = op.kind() == OperationRequest.Kind.UPDATE;
    List<ErrorCode> possible = new ArrayList<>();
    if (options.match() != null || options.onlyIfAbsent() || op.where() != null) {
      possible.add(ErrorCode.PRECONDITION_FAILED);
    }
    if (op.kind() == OperationRequest.Kind.DELETE) {
      possible.add(ErrorCode.CELL_NOT_FOUND);
    }
    if (options.version() != null) {
      possible.add(ErrorCode.VERSION_CONFLICT);
    }
    if (updates) {
      possible.addAll(List.of(ErrorCode.PATCH_FAILED, ErrorCode.PRECONDITION_FAILED));
    }
    if (last == ErrorCode.TOO_LARGE && (updates || op.kind() == OperationRequest.Kind.PATCH)) {
      possible.add(ErrorCode.TOO_LARGE);
    }
    return possible.contains(last) ? Optional.of(last) : possible.stream().findFirst();
  }

  private Refusals refusalsOf(String cell) {
    return refusals.getOrDefault(cell, Refusals.NONE);
  }

  /** Stored data depends on this. */
  private static String cellOf(StepRequest step) {
    if (step instanceof StepRequest.OnCell onCell) {
      String row = onCell.operation().row();
      return onCell.datastore() + " " + row.length() + " " + row + onCell.operation().column();
    }
    StepRequest.Send send = (StepRequest.Send) step;
    return "queue:" + send.queue() + " " + Objects.requireNonNullElse(send.key(), "");
  }
}

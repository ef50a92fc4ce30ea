package dev.cellar.json;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.json.SortKeys.Kind;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An RFC 6902 patch, with the further steps {@code incr} and {@code append}. Each step splices the
 * body's bytes, so all else stays exactly as it was, and no tree of a large body is ever built.
 */
public final class JsonPatch {
  public static final int MAX_STEPS = 10_000;

  private static final Bytes EMPTY_OBJECT = Bytes.utf8("{}");
  private static final Set<String> MEMBERS = Set.of("op", "path", "from", "value");

  /** What a step counts for in a {@link WorkLimit}, beside reading the body. */
  private static final int STEP_COST = 512;

  private enum Op {
    ADD,
    REMOVE,
    REPLACE,
    MOVE,
    COPY,
    TEST,
    INCR,
    APPEND;

    final String word = name().toLowerCase(Locale.ROOT);

    static Op of(String word) {
      for (Op op : values()) {
        if (op.word.equals(word)) {
          return op;
        }
      }
      throw ProblemException.badRequest(
          "the op '%s' is unknown; the known ones are add, remove, replace, move, copy, test, incr, append"
              .formatted(JsonText.brief(word)));
    }
  }

  /** It has {@code from} and {@code value} if its op takes them. */
  private record Step(
      Op op, JsonPointer path, @Nullable JsonPointer from, @Nullable JsonSlice value) {}

  private final List<Step> steps;

  private JsonPatch(List<Step> steps) {
    this.steps = steps;
  }

  /** Reads a text that is known to be valid JSON. It refuses steps that could apply to no body. */
  public static JsonPatch parse(Bytes checked) {
    JsonSlice list = JsonSlice.of(checked);
    if (list.kind() != Kind.ARRAY) {
      throw ProblemException.badRequest(
          "a JSON Patch is an array of steps, such as [{\"op\":\"incr\",\"path\":\"/n\",\"value\":1}]");
    }
    List<Step> steps = new ArrayList<>();
    list.forEachElement(json -> {
      if (steps.size() == MAX_STEPS) {
        throw new ProblemException(
            ErrorCode.TOO_LARGE, "a JSON Patch may have at most %d steps".formatted(MAX_STEPS));
      }
      try {
        steps.add(step(json));
      } catch (ProblemException e) {
        throw inStep(steps.size(), e);
      }
    });
    return new JsonPatch(steps);
  }

  public boolean hasTest() {
    return steps.stream().anyMatch(step -> step.op == Op.TEST);
  }

  /**
   * The body after all the steps. A failed {@code test} throws {@code PRECONDITION_FAILED}, a step
   * that cannot apply {@code PATCH_FAILED}, and a limit {@code TOO_LARGE}.
   *
   * @param target null for a cell that does not exist
   */
  public Bytes apply(@Nullable Bytes target, WorkLimit work) {
    Bytes body = target == null ? EMPTY_OBJECT : target;
    work.spend((long) steps.size() * STEP_COST);
    work.expect((long) steps.size() * body.length());
    for (int index = 0; index < steps.size(); index++) {
      try {
        body = apply(steps.get(index), body, work);
      } catch (ProblemException e) {
        throw inStep(index, e);
      }
    }
    return body;
  }

  private static Bytes apply(Step step, Bytes body, WorkLimit work) {
    if (step.from != null) {
      return transfer(step, step.from, body, work);
    }
    PatchTarget target = new PatchTarget(body, step.path, work);
    if (step.value == null) {
      return target.remove();
    }
    return switch (step.op) {
      case ADD -> target.add(step.value);
      case REPLACE -> target.replace(step.value);
      case INCR -> increment(target, step.value, work);
      case APPEND ->
          target.existingOrNewMember() == null
              ? target.add(arrayOf(step.value))
              : target.append(step.value);
      case TEST -> {
        JsonSlice found = target.value();
        if (found == null || !equal(found, step.value, work)) {
          throw new ProblemException(
              ErrorCode.PRECONDITION_FAILED,
              "the test failed: %s at %s"
                  .formatted(
                      found == null ? "there is nothing" : "another value is", target.quoted()));
        }
        yield body;
      }
      case REMOVE, MOVE, COPY -> throw new IllegalStateException(step.op + " takes no value");
    };
  }

  /** A move or a copy. */
  private static Bytes transfer(Step step, JsonPointer from, Bytes body, WorkLimit work) {
    PatchTarget source = new PatchTarget(body, from, work);
    JsonSlice value = source.existing();
    if (step.op == Op.COPY) {
      return new PatchTarget(body, step.path, work).add(value);
    }
    if (from.encloses(step.path)) {
      throw PatchTarget.failure(source.quoted() + " cannot be moved into itself");
    }
    return from.equals(step.path)
        ? body
        : new PatchTarget(source.remove(), step.path, work).add(value);
  }

  private static Bytes increment(PatchTarget target, JsonSlice amount, WorkLimit work) {
    JsonSlice old = target.existingOrNewMember();
    if (old != null && old.kind() != Kind.NUMBER) {
      throw PatchTarget.failure("the value at " + target.quoted() + " is not a number");
    }
    DecimalSum sum = new DecimalSum();
    if (!sum.add(amount) || (old != null && !sum.add(old))) {
      throw tooManyDigits();
    }
    JsonSlice result = JsonSlice.of(sum.json());
    work.spend(64L * result.length()); // Converting long decimals is slow.
    return old == null ? target.add(result) : target.replace(result);
  }

  /** Numbers are equal by value, and objects in any order of members, as their sort keys are. */
  private static boolean equal(JsonSlice one, JsonSlice other, WorkLimit work) {
    if (one.kind() != other.kind()) {
      return false;
    }
    if (Arrays.equals(one.text(), one.from(), one.to(), other.text(), other.from(), other.to())) {
      return true;
    }
    work.spend(SortKeys.cost(one) + SortKeys.cost(other));
    return SortKeys.of(one).equals(SortKeys.of(other));
  }

  private static JsonSlice arrayOf(JsonSlice element) {
    byte[] array = new byte[element.length() + 2];
    array[0] = '[';
    System.arraycopy(element.text(), element.from(), array, 1, element.length());
    array[array.length - 1] = ']';
    return JsonSlice.of(Bytes.wrap(array));
  }

  /** The RFC has other members ignored. */
  private static Step step(JsonSlice json) {
    if (json.kind() != Kind.OBJECT) {
      throw ProblemException.badRequest("it must be an object");
    }
    Map<String, JsonSlice> members = new HashMap<>();
    json.forEachMember((name, value) -> {
      if (MEMBERS.contains(name) && members.put(name, value) != null) {
        throw ProblemException.badRequest(name + " is given twice");
      }
    });
    Op op = Op.of(string(members, "op"));
    JsonPointer path = pointer(members, "path");
    if (op == Op.MOVE || op == Op.COPY) {
      return new Step(op, path, pointer(members, "from"), null);
    }
    JsonSlice value = op == Op.REMOVE ? null : required(members, "value");
    if (op == Op.INCR && requireNonNull(value).kind() != Kind.NUMBER) {
      throw ProblemException.badRequest("the value of incr must be a number");
    }
    return new Step(op, path, null, value);
  }

  private static JsonPointer pointer(Map<String, JsonSlice> members, String name) {
    String text = string(members, name);
    return JsonPointer.parse(text)
        .orElseThrow(() ->
            ProblemException.badRequest(
                "%s must be a JSON Pointer of up to 256 names, such as /driver/id, not '%s'"
                    .formatted(name, JsonText.brief(text))));
  }

  private static String string(Map<String, JsonSlice> members, String name) {
    JsonSlice value = required(members, name);
    if (value.kind() != Kind.STRING) {
      throw ProblemException.badRequest(name + " must be a string");
    }
    return value.string();
  }

  private static JsonSlice required(Map<String, JsonSlice> members, String name) {
    JsonSlice value = members.get(name);
    if (value == null) {
      throw ProblemException.badRequest(name + " is missing");
    }
    return value;
  }

  private static ProblemException tooManyDigits() {
    return new ProblemException(
        ErrorCode.TOO_LARGE,
        "incr takes numbers of up to %d digits on each side of the point"
            .formatted(DecimalSum.MAX_DIGITS));
  }

  private static ProblemException inStep(int index, ProblemException e) {
    return new ProblemException(e.code(), "step " + index + ": " + e.getMessage());
  }
}

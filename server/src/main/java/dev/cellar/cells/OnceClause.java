package dev.cellar.cells;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.Limits;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.json.JsonReader;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's {@code once}: the change that it acts on, and which of that change's effects it
 * is.
 *
 * @param datastore the one that has the group, which may be a queue's
 * @param group null for a queue
 * @param steps it takes effect only if none of these has before
 * @param probe whether it only asks if one has
 * @param begin names a try at making the steps' writes outside a transaction
 * @param cancel names such a try that has certainly written nothing
 */
public record OnceClause(
    String datastore,
    @Nullable String group,
    String change,
    List<Step> steps,
    boolean probe,
    @Nullable String begin,
    @Nullable String cancel) {
  private static final int MAX_NAME_LENGTH = 4096;
  private static final int MAX_MEMO_LENGTH = 255;

  /**
   * One effect of a change.
   *
   * @param write how many writes to its cell the handler has made with this one, or 0. Release
   *     0.1.0 remembered a write by that.
   * @param memo the caller's own, which a later delivery gets back
   */
  public record Step(String name, long write, String memo) {}

  private enum Member {
    DATASTORE,
    GROUP,
    QUEUE,
    CHANGE,
    STEPS,
    PROBE,
    BEGIN,
    CANCEL
  }

  private enum StepMember {
    NAME,
    WRITE,
    MEMO
  }

  private static final MemberReader.Names<Member> NAMES = new MemberReader.Names<>(Member.class);
  private static final MemberReader.Names<StepMember> STEP_NAMES =
      new MemberReader.Names<>(StepMember.class);

  /** Reads the clause that is the cursor's next value. */
  static OnceClause read(JsonReader in) {
    MemberReader<Member> members = new MemberReader<>(in, NAMES, "once must be a JSON object");
    String datastore = null;
    String group = null;
    String queue = null;
    String change = null;
    List<Step> steps = List.of(new Step("", 1, ""));
    boolean probe = false;
    String begin = null;
    String cancel = null;
    for (Member member; (member = members.next()) != null; ) {
      switch (member) {
        case DATASTORE -> datastore = members.string();
        case GROUP -> group = members.string();
        case QUEUE -> queue = members.string();
        case CHANGE -> change = members.string();
        case STEPS -> steps = steps(members.json());
        case PROBE -> probe = members.flag();
        case BEGIN -> begin = tryName(members.string());
        case CANCEL -> cancel = tryName(members.string());
      }
    }
    if (Stream.of(probe, begin != null, cancel != null).filter(it -> it).count() > 1) {
      throw ProblemException.badRequest("once takes only one of probe, begin and cancel");
    }
    if (change != null && queue != null && datastore == null && group == null) {
      return new OnceClause(
          DatastoreNames.queue(Request.checkName("queue", queue)),
          null,
          change,
          steps,
          probe,
          begin,
          cancel);
    }
    if (change == null || queue != null || datastore == null || group == null) {
      throw ProblemException.badRequest(
          "once needs change, with datastore and group or with queue");
    }
    return new OnceClause(
        Request.checkName("datastore", datastore),
        Request.checkName("group", group),
        change,
        steps,
        probe,
        begin,
        cancel);
  }

  private static @Nullable String tryName(@Nullable String name) {
    if (name != null && (name.isEmpty() || name.length() > MAX_MEMO_LENGTH)) {
      throw ProblemException.badRequest(
          "begin and cancel take 1 to " + MAX_MEMO_LENGTH + " characters");
    }
    return name;
  }

  private static List<Step> steps(Bytes json) {
    JsonNode list = JsonFields.tree(json);
    if (!list.isArray() || list.isEmpty() || list.size() > Limits.MAX_TRANSACTION_OPERATIONS) {
      throw ProblemException.badRequest(
          "steps must be a list of 1 to " + Limits.MAX_TRANSACTION_OPERATIONS + " objects");
    }
    List<Step> steps =
        list.valueStream().map(it -> step(new JsonReader(Bytes.utf8(it.toString())))).toList();
    if (steps.stream().map(Step::name).distinct().count() < steps.size()) {
      throw ProblemException.badRequest("two steps have the same name");
    }
    return steps;
  }

  private static Step step(JsonReader in) {
    MemberReader<StepMember> members =
        new MemberReader<>(in, STEP_NAMES, "a step must be a JSON object");
    String name = null;
    String write = null;
    String memo = "";
    for (StepMember member; (member = members.next()) != null; ) {
      switch (member) {
        case NAME -> name = members.string();
        case WRITE -> write = members.number();
        case MEMO -> memo = Objects.requireNonNullElse(members.string(), "");
      }
    }
    if (name == null || name.length() > MAX_NAME_LENGTH || memo.length() > MAX_MEMO_LENGTH) {
      throw ProblemException.badRequest(
          "a step needs a name of at most %d characters, and its memo may have %d"
              .formatted(MAX_NAME_LENGTH, MAX_MEMO_LENGTH));
    }
    return new Step(
        name, write == null ? 0 : JsonFields.inRange("write", write, 1, Integer.MAX_VALUE), memo);
  }
}

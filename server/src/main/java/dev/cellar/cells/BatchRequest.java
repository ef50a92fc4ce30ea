package dev.cellar.cells;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.json.JsonReader;
import dev.cellar.model.CellOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The body of a batch, read in one pass that also checks the cells' bodies and cuts them out. */
record BatchRequest(List<CellOp> ops, boolean atomic, ReadConsistency consistency) {
  static final int MAX_OPERATIONS = Limits.MAX_BATCH_OPERATIONS;
  static final int MAX_BYTES = 17 << 20;

  private enum Member {
    OPERATIONS,
    ATOMIC,
    CONSISTENCY
  }

  private static final MemberReader.Names<Member> NAMES = new MemberReader.Names<>(Member.class);

  /** {@code shared} is the id of the whole request, which covers each write that has none. */
  static BatchRequest parse(Bytes text, @Nullable RequestId shared) {
    JsonReader in = new JsonReader(text);
    MemberReader<Member> members = new MemberReader<>(in, NAMES, "the body must be a JSON object");
    List<CellOp> ops = null;
    boolean atomic = false;
    String consistency = null;
    for (Member member; (member = members.next()) != null; ) {
      switch (member) {
        case OPERATIONS -> ops = operations(in, shared);
        case ATOMIC -> atomic = members.flag();
        case CONSISTENCY -> consistency = members.string();
      }
    }
    if (ops == null) {
      throw ProblemException.badRequest(
          "a batch needs one list of operations, such as [{\"op\":\"get\",\"row\":\"r\",\"column\":\"c\"}]");
    }
    in.finish();
    for (int i = 0; !atomic && i < ops.size(); i++) {
      if (ops.get(i).kind() == CellOp.Kind.CHECK) {
        String detail = "a check guards the other operations, so it needs \"atomic\":true";
        throw new BadOperationException(new Problem(ErrorCode.BAD_REQUEST, detail), i);
      }
    }
    return new BatchRequest(
        ops,
        atomic,
        consistency == null
            ? ReadConsistency.STRONG
            : JsonFields.choice("consistency", consistency, ReadConsistency.class));
  }

  private static List<CellOp> operations(JsonReader in, @Nullable RequestId shared) {
    return list(
        in,
        "a batch",
        MAX_OPERATIONS,
        index -> {
          CellOp op = BatchOperation.read(in);
          return shared != null && !op.repeatable()
              ? op.withId(new RequestId(shared.text() + "\n" + index, shared.lifetime()))
              : op;
        });
  }

  /** Reads a list of operations, and says in a refusal which one is at fault. */
  static <T> List<T> list(JsonReader in, String whole, int most, IntFunction<T> read) {
    if (!in.enterList()) {
      throw ProblemException.badRequest("operations must be a list");
    }
    List<T> ops = new ArrayList<>();
    while (in.nextElement()) {
      if (ops.size() == most) {
        throw new ProblemException(
            ErrorCode.TOO_LARGE, whole + " may have at most " + most + " operations");
      }
      try {
        ops.add(read.apply(ops.size()));
      } catch (ProblemException e) {
        throw e.code() == ErrorCode.MALFORMED_JSON
            ? e
            : new BadOperationException(e.problem(), ops.size());
      }
    }
    return ops;
  }
}

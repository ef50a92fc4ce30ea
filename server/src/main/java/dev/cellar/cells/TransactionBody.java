package dev.cellar.cells;

import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonReader;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The body of a transaction. It is read here, since its operations are those of a batch. */
public record TransactionBody(List<NamedOp> ops, @Nullable OnceClause once) {
  private enum Member {
    OPERATIONS,
    ONCE
  }

  private static final MemberReader.Names<Member> NAMES = new MemberReader.Names<>(Member.class);

  public static TransactionBody parse(Bytes text) {
    JsonReader in = new JsonReader(text);
    MemberReader<Member> members = new MemberReader<>(in, NAMES, "the body must be a JSON object");
    List<NamedOp> ops = List.of();
    OnceClause once = null;
    for (Member member; (member = members.next()) != null; ) {
      switch (member) {
        case OPERATIONS ->
            ops =
                BatchRequest.list(
                    in,
                    "a transaction",
                    Limits.MAX_TRANSACTION_OPERATIONS,
                    _ -> BatchOperation.readNamed(in));
        case ONCE -> once = OnceClause.read(in);
      }
    }
    in.finish();
    if (once != null && once.probe() && !ops.isEmpty()) {
      throw ProblemException.badRequest("a probe takes no operations");
    }
    if (once != null
        && (once.begin() != null || once.cancel() != null)
        && ops.stream().anyMatch(it -> it.op().writes())) {
      throw ProblemException.badRequest("begin and cancel take no writes");
    }
    if (ops.isEmpty() && once == null) {
      throw ProblemException.badRequest(
          "a transaction needs operations, such as [{\"op\":\"get\",\"datastore\":\"d\",\"row\":\"r\",\"column\":\"c\"}]");
    }
    return new TransactionBody(ops, once);
  }
}

package dev.cellar.cells;

import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.json.JsonPatch;
import dev.cellar.json.JsonReader;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One operation of a batch, as its members arrive. */
final class BatchOperation {
  private enum Member {
    OP,
    ROW,
    COLUMN,
    BODY,
    REQUEST_ID,
    IDEMPOTENCY_KEY,
    IF_MATCH,
    IF_ABSENT,
    WHERE,
    VERSION,
    TTL,
    RETURN
  }

  private static final MemberReader.Names<Member> NAMES = new MemberReader.Names<>(Member.class);
  private static final JsonReader.Words<CellOp.Kind> KINDS =
      new JsonReader.Words<>(CellOp.Kind.values(), JsonFields::word);

  private static final Set<Member> OF_GET = EnumSet.of(Member.OP, Member.ROW, Member.COLUMN);
  private static final Set<Member> OF_CHECK =
      EnumSet.of(
          Member.OP, Member.ROW, Member.COLUMN, Member.IF_MATCH, Member.IF_ABSENT, Member.WHERE);
  private static final Set<Member> OF_DELETE =
      EnumSet.complementOf(EnumSet.of(Member.BODY, Member.TTL));
  private static final Set<Member> OF_WRITE = EnumSet.allOf(Member.class);

  private final JsonReader in;
  private final MemberReader<Member> members;
  private CellOp.@Nullable Kind kind;
  private @Nullable Bytes row;
  private @Nullable Bytes column;
  private @Nullable Bytes body;
  private @Nullable String requestId;
  private @Nullable String idempotencyKey;
  private @Nullable String ifMatch;
  private boolean ifAbsent;
  private @Nullable String version;
  private @Nullable String ttl;
  private @Nullable Filter where;
  private boolean returnsBody;

  private BatchOperation(JsonReader in) {
    this.in = in;
    members = new MemberReader<>(in, NAMES, "it must be a JSON object");
  }

  /** Reads the operation that is the cursor's next value. Its key has no token yet. */
  static CellOp read(JsonReader in) {
    BatchOperation operation = new BatchOperation(in);
    for (Member member; (member = operation.members.next()) != null; ) {
      operation.take(member);
    }
    return operation.checked();
  }

  private void take(Member member) {
    switch (member) {
      case OP -> kind = members.nextString() ? kind() : null;
      case ROW -> row = members.nextString() ? CellKey.checkName("row key", name("row key")) : null;
      case COLUMN ->
          column = members.nextString() ? CellKey.checkColumn(name("column name")) : null;
      case BODY -> body = members.json();
      case REQUEST_ID -> requestId = members.string();
      case IDEMPOTENCY_KEY -> idempotencyKey = members.string();
      case IF_MATCH -> ifMatch = members.text();
      case IF_ABSENT -> ifAbsent = members.flag();
      case VERSION -> version = members.number();
      case TTL -> ttl = members.string();
      case WHERE -> where = where(members.json());
      case RETURN -> returnsBody = members.flag();
    }
  }

  private static @Nullable Filter where(Bytes json) {
    return JsonSlice.of(json).kind() == SortKeys.Kind.NULL ? null : FilterParser.parse(json);
  }

  private CellOp.Kind kind() {
    CellOp.Kind known = in.word(KINDS);
    return known != null ? known : JsonFields.choice("op", in.string(), CellOp.Kind.class);
  }

  private Bytes name(String what) {
    Bytes name = in.utf8();
    if (name == null) {
      throw ProblemException.badRequest(
          "a " + what + " must be valid UTF-8, and this one has half of a surrogate pair");
    }
    return name;
  }

  private CellOp checked() {
    CellOp.Kind op = required(kind, "op");
    Set<Member> allowed =
        switch (op) {
          case GET -> OF_GET;
          case DELETE -> OF_DELETE;
          case CHECK -> OF_CHECK;
          case PUT, PATCH, UPDATE -> OF_WRITE;
        };
    if (!allowed.containsAll(members.given())) {
      Member extra =
          members.given().stream().filter(it -> !allowed.contains(it)).findFirst().orElseThrow();
      throw ProblemException.badRequest(
          "a " + JsonFields.word(op) + " takes no " + MemberReader.spelling(extra));
    }
    if (allowed.contains(Member.BODY)) {
      JsonText.checkSize(required(body, "body").length());
    }
    if (op == CellOp.Kind.UPDATE) {
      JsonPatch.parse(required(body, "body"));
    }
    Condition condition =
        Preconditions.condition(Optional.ofNullable(ifMatch), ifAbsent).and(where);
    if (op == CellOp.Kind.CHECK && condition.equals(Condition.NONE)) {
      throw ProblemException.badRequest("a check needs ifMatch, ifAbsent or where");
    }
    return new CellOp(
        op,
        new CellKey(Bytes.EMPTY, required(row, "row"), required(column, "column")),
        body,
        condition,
        version == null ? 0 : JsonFields.inRange("version", version, 1, CellOp.MAX_VERSION),
        ttl == null ? 0 : JsonFields.ttl(Optional.of(ttl)),
        RequestId.given(Optional.ofNullable(idempotencyKey), Optional.ofNullable(requestId)),
        returnsBody,
        List.of());
  }

  private static <T> T required(@Nullable T value, String name) {
    if (value == null) {
      throw ProblemException.badRequest(name + " is missing");
    }
    return value;
  }
}

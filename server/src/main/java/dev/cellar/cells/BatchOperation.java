package dev.cellar.cells;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.json.JsonPatch;
import dev.cellar.json.JsonReader;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.MergePatch;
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

/** One operation of a batch or a transaction, as its members arrive. */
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
    RETURN,
    DATASTORE,
    QUEUE,
    KEY,
    DELAY
  }

  private static final MemberReader.Names<Member> IN_BATCH =
      new MemberReader.Names<>(Member.class, EnumSet.range(Member.OP, Member.RETURN));
  private static final MemberReader.Names<Member> IN_TRANSACTION =
      new MemberReader.Names<>(Member.class);
  private static final JsonReader.Words<CellOp.Kind> KINDS =
      new JsonReader.Words<>(CellOp.Kind.values(), JsonFields::word);

  private static final Set<Member> OF_GET =
      EnumSet.of(Member.OP, Member.DATASTORE, Member.ROW, Member.COLUMN);
  private static final Set<Member> OF_CHECK =
      EnumSet.of(
          Member.OP,
          Member.DATASTORE,
          Member.ROW,
          Member.COLUMN,
          Member.IF_MATCH,
          Member.IF_ABSENT,
          Member.WHERE);
  private static final Set<Member> OF_DELETE =
      EnumSet.complementOf(
          EnumSet.of(Member.BODY, Member.TTL, Member.QUEUE, Member.KEY, Member.DELAY));
  private static final Set<Member> OF_WRITE = EnumSet.range(Member.OP, Member.DATASTORE);
  private static final Set<Member> OF_SEND =
      EnumSet.of(Member.OP, Member.QUEUE, Member.KEY, Member.DELAY, Member.BODY);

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

  private final boolean named;
  private boolean sends;
  private @Nullable String datastore;
  private @Nullable String queue;
  private Bytes key = Bytes.EMPTY;
  private @Nullable String delay;

  private BatchOperation(JsonReader in, boolean named) {
    this.in = in;
    this.named = named;
    members = new MemberReader<>(in, named ? IN_TRANSACTION : IN_BATCH, "it must be a JSON object");
    for (Member member; (member = members.next()) != null; ) {
      take(member);
    }
  }

  /** Reads the operation that is the cursor's next value. Its key has no token yet. */
  static CellOp read(JsonReader in) {
    return new BatchOperation(in, false).checked();
  }

  /** The same in a transaction. */
  static NamedOp readNamed(JsonReader in) {
    BatchOperation read = new BatchOperation(in, true);
    if (read.sends) {
      read.allowOnly(OF_SEND, CellOp.Kind.PUT);
      return new NamedOp(
          DatastoreNames.queue(Request.checkName("queue", required(read.queue, "queue"))),
          CellOp.put(
              new CellKey(Bytes.EMPTY, read.key, read.delayColumn()),
              required(read.body, "body"),
              Condition.NONE));
    }
    CellOp op = read.checked();
    if (op.id() != null) {
      throw ProblemException.badRequest(
          "it takes no key or id of its own; give the transaction the header Idempotency-Key");
    }
    return new NamedOp(Request.checkName("datastore", required(read.datastore, "datastore")), op);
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
      case DATASTORE -> datastore = members.string();
      case QUEUE -> queue = members.string();
      case DELAY -> delay = members.string();
      case KEY ->
          key =
              members.nextString()
                  ? CellKey.checkName("message's key", name("message's key"))
                  : Bytes.EMPTY;
    }
  }

  private Bytes delayColumn() {
    long micros = delay == null ? 0 : NamedOp.delay(delay);
    return micros == 0 ? Bytes.EMPTY : Bytes.ofLong(micros);
  }

  private static @Nullable Filter where(Bytes json) {
    return JsonSlice.of(json).kind() == SortKeys.Kind.NULL ? null : FilterParser.parse(json);
  }

  private CellOp.Kind kind() {
    CellOp.Kind known = in.word(KINDS);
    if (known != null) {
      return known;
    }
    String word = in.string();
    if (!named) {
      return JsonFields.choice("op", word, CellOp.Kind.class);
    }
    sends = word.equals("send");
    return sends ? CellOp.Kind.PUT : JsonFields.choice("op", word, CellOp.Kind.class, "send");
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
    allowOnly(allowed, op);
    if (allowed.contains(Member.BODY)) {
      JsonText.checkSize(required(body, "body").length());
    }
    if (op == CellOp.Kind.UPDATE) {
      JsonPatch.parse(required(body, "body"));
    } else if (op == CellOp.Kind.PATCH) {
      MergePatch.check(required(body, "body"));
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

  private void allowOnly(Set<Member> allowed, CellOp.Kind op) {
    if (!allowed.containsAll(members.given())) {
      Member extra =
          members.given().stream().filter(it -> !allowed.contains(it)).findFirst().orElseThrow();
      throw ProblemException.badRequest(
          "a "
              + (sends ? "send" : JsonFields.word(op))
              + " takes no "
              + MemberReader.spelling(extra));
    }
  }

  private static <T> T required(@Nullable T value, String name) {
    if (value == null) {
      throw ProblemException.badRequest(name + " is missing");
    }
    return value;
  }
}

package dev.cellar.cells;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The body of a batch, read in one pass that also checks the cells' bodies and cuts them out. */
record BatchRequest(List<CellOp> ops, boolean atomic, ReadConsistency consistency) {
  static final int MAX_OPERATIONS = Limits.MAX_BATCH_OPERATIONS;
  static final int MAX_BYTES = 17 << 20;

  private static final Set<String> MEMBERS = Set.of("operations", "atomic", "consistency");
  private static final Set<String> GET = Set.of("op", "row", "column");
  private static final Set<String> DELETE =
      Set.of(
          "op", "row", "column", "ifMatch", "ifAbsent", "version", "idempotencyKey", "requestId");
  private static final Set<String> WRITE =
      Stream.concat(DELETE.stream(), Stream.of("body", "ttl")).collect(Collectors.toSet());

  /** {@code shared} is the id of the whole request, which covers each write that has none. */
  static BatchRequest parse(Bytes text, @Nullable RequestId shared) {
    return JsonText.read(
        text,
        parser -> {
          expect(parser, JsonToken.START_OBJECT, "the body must be a JSON object");
          List<CellOp> ops = null;
          ObjectNode options = JsonFields.MAPPER.createObjectNode();
          for (String name; (name = parser.nextFieldName()) != null; ) {
            parser.nextToken();
            if (!MEMBERS.contains(name)) {
              throw JsonFields.unknown("member", name, MEMBERS);
            } else if (name.equals("operations") && ops == null) {
              ops = operations(parser, text, shared);
            } else {
              scalar(parser, name, options);
            }
          }
          if (ops == null || options.has("operations")) {
            throw ProblemException.badRequest(
                "a batch needs one list of operations, such as [{\"op\":\"get\",\"row\":\"r\",\"column\":\"c\"}]");
          }
          JsonFields fields = new JsonFields(options);
          return new BatchRequest(
              ops,
              fields.flag("atomic").orElse(false),
              fields.choice("consistency", ReadConsistency.class).orElse(ReadConsistency.STRONG));
        });
  }

  private static List<CellOp> operations(JsonParser parser, Bytes text, @Nullable RequestId shared)
      throws IOException {
    expect(parser, JsonToken.START_ARRAY, "operations must be a list");
    List<CellOp> ops = new ArrayList<>();
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (ops.size() == MAX_OPERATIONS) {
        throw new ProblemException(
            ErrorCode.TOO_LARGE, "a batch may have at most " + MAX_OPERATIONS + " operations");
      }
      try {
        CellOp op = operation(parser, text);

        ops.add(
            shared != null && !op.repeatable()
                ? op.withId(new RequestId(shared.text() + "\n" + ops.size(), shared.lifetime()))
                : op);
      } catch (ProblemException e) {
        throw new ProblemException(e.code(), "operation " + ops.size() + ": " + e.getMessage());
      }
    }
    return ops;
  }

  private static CellOp operation(JsonParser parser, Bytes text) throws IOException {
    expect(parser, JsonToken.START_OBJECT, "it must be a JSON object");
    ObjectNode members = JsonFields.MAPPER.createObjectNode();
    Bytes body = null;
    for (String name; (name = parser.nextFieldName()) != null; ) {
      parser.nextToken();
      if (!WRITE.contains(name)) {
        throw JsonFields.unknown("member", name, WRITE);
      } else if (name.equals("body") && body == null) {
        body = JsonText.slice(parser, text);
        JsonText.checkSize(body.length());
        members.put("body", true);
      } else {
        scalar(parser, name, members);
      }
    }
    JsonFields fields = new JsonFields(members);
    CellOp.Kind kind =
        fields
            .choice("op", CellOp.Kind.class)
            .orElseThrow(() -> ProblemException.badRequest("op is missing"));
    Set<String> allowed =
        kind == CellOp.Kind.GET ? GET : kind == CellOp.Kind.DELETE ? DELETE : WRITE;
    for (var member : members.properties()) {
      String name = member.getKey();
      if (!allowed.contains(name)) {
        throw ProblemException.badRequest("a " + JsonFields.word(kind) + " takes no " + name);
      }
    }
    if (body == null && allowed.contains("body")) {
      throw ProblemException.badRequest("body is missing");
    }
    return new CellOp(
        kind,
        new CellKey(
            Bytes.EMPTY, name(fields, "row", "row key"), name(fields, "column", "column name")),
        body,
        Preconditions.condition(
            fields.value("ifMatch").map(JsonNode::asText), fields.flag("ifAbsent").orElse(false)),
        fields.number("version", 1, CellOp.MAX_VERSION).orElse(0L),
        JsonFields.ttl(fields.text("ttl")),
        RequestId.given(fields.text("idempotencyKey"), fields.text("requestId")));
  }

  private static Bytes name(JsonFields fields, String member, String what) {
    String text =
        fields.text(member).orElseThrow(() -> ProblemException.badRequest(member + " is missing"));
    Bytes bytes = Bytes.utf8(text);
    if (!bytes.text().equals(text)) {
      throw ProblemException.badRequest(
          "a " + what + " must be valid UTF-8, and this one has half of a surrogate pair");
    }
    return member.equals("column") ? CellKey.checkColumn(bytes) : CellKey.checkName(what, bytes);
  }

  private static void scalar(JsonParser parser, String name, ObjectNode into) throws IOException {
    if (into.has(name)) {
      throw ProblemException.badRequest(name + " is given twice");
    }
    switch (parser.currentToken()) {
      case VALUE_STRING -> into.put(name, parser.getText());
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT ->
          into.put(name, JsonFields.inRange(name, parser.getText(), 0, Long.MAX_VALUE));
      case VALUE_TRUE, VALUE_FALSE -> into.put(name, parser.getBooleanValue());
      case VALUE_NULL -> into.putNull(name);
      default -> throw ProblemException.badRequest(name + " cannot be a list or an object here");
    }
  }

  private static void expect(JsonParser parser, JsonToken token, String otherwise) {
    if (parser.currentToken() != token) {
      throw ProblemException.badRequest(otherwise);
    }
  }
}

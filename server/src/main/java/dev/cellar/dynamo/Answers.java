package dev.cellar.dynamo;

import static dev.cellar.json.JsonBuffer.syntax;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.error.Problem;
import dev.cellar.http.Response;
import dev.cellar.http.Response.Header;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonBuffer;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import java.util.HexFormat;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.zip.CRC32;

/** Answers and errors in DynamoDB's shape. */
final class Answers {
  static final String NOT_FOUND = "ResourceNotFoundException";
  static final String IN_USE = "ResourceInUseException";
  static final String LIMIT_EXCEEDED = "LimitExceededException";
  static final String ACCESS_DENIED = "AccessDeniedException";
  static final String UNKNOWN_OPERATION = "UnknownOperationException";

  static final String INTERNAL = "InternalServerError";
  static final String UNAVAILABLE = "ServiceUnavailable";
  static final String CANCELED = "TransactionCanceledException";
  private static final Header TYPE = new Header("Content-Type", "application/x-amz-json-1.0");
  private static final HexFormat HEX = HexFormat.of().withUpperCase();

  private Answers() {}

  static Response of(int status, Bytes json) {
    CRC32 checksum = new CRC32();
    checksum.update(json.array());
    RandomGenerator random = Environment.current().random();
    String id = HEX.toHexDigits(random.nextLong()) + HEX.toHexDigits(random.nextLong());
    return new Response(
        status,
        List.of(
            TYPE,
            new Header("x-amzn-RequestId", id),
            new Header(Response.CHECKSUM, Long.toString(checksum.getValue()))),
        json);
  }

  static Response of(DynamoException error) {
    String type = error.type();
    JsonBuffer out = new JsonBuffer(256).append(syntax("{'__type':"));
    out.string(namespace(type) + "#" + type);
    // DynamoDB's model spells it so for this error, and some SDKs mind.
    out.append(syntax(type.equals(CANCELED) ? ",'Message':" : ",'message':"));
    out.string(error.message());
    error.members().forEach((name, json) -> out.append(',').string(name).append(':').value(json));
    int status = type.equals(INTERNAL) ? 500 : type.equals(UNAVAILABLE) ? 503 : 400;
    return of(status, out.append('}').toBytes());
  }

  /**
   * One of Cellar's errors as one of DynamoDB's. SDKs retry throttling and the statuses from 500
   * up, with the same request id. Of those, only {@code InternalServerError} leaves a write in
   * doubt.
   */
  static DynamoException translate(Problem problem) {
    String type =
        switch (problem.code()) {
          case MALFORMED_JSON, UNSUPPORTED_MEDIA_TYPE -> DynamoException.SERIALIZATION;
          case UNAUTHORIZED -> requireNonNullElse(problem.hint(), "UnrecognizedClientException");
          case FORBIDDEN, FOREIGN_ORIGIN -> ACCESS_DENIED;
          case DATASTORE_NOT_FOUND, INDEX_NOT_FOUND, NOT_FOUND -> NOT_FOUND;
          case DATASTORE_EXISTS, INDEX_EXISTS -> IN_USE;
          case PRECONDITION_FAILED -> "ConditionalCheckFailedException";
          case TRANSACTION_CONFLICT -> "TransactionConflictException";
          case IDEMPOTENCY_CONFLICT -> "IdempotentParameterMismatchException";
          case OVERLOADED -> "ThrottlingException";
          case PURGED -> UNAVAILABLE;
          default ->
              problem.doubtful()
                  ? INTERNAL
                  : problem.code().status() >= 500 ? UNAVAILABLE : DynamoException.VALIDATION;
        };
    return new DynamoException(type, problem.briefDetail());
  }

  /** A refusal that an earlier attempt need not have met, as the tables may have changed since. */
  static DynamoException inDoubt(DynamoException refusal) {
    return new DynamoException(
        INTERNAL,
        "An earlier attempt may have taken effect. This one is refused: " + refusal.message());
  }

  private static String namespace(String type) {
    return switch (type) {
      case DynamoException.VALIDATION -> "com.amazon.coral.validate";
      case DynamoException.SERIALIZATION,
          UNKNOWN_OPERATION,
          ACCESS_DENIED,
          "UnrecognizedClientException",
          "InvalidSignatureException",
          "IncompleteSignatureException",
          "MissingAuthenticationTokenException" ->
          "com.amazon.coral.service";
      case "ThrottlingException", UNAVAILABLE -> "com.amazon.coral.availability";
      default -> "com.amazonaws.dynamodb.v20120810";
    };
  }
}

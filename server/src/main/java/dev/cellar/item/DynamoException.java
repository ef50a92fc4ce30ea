package dev.cellar.item;

import static java.util.Objects.requireNonNull;

import dev.cellar.util.Bytes;
import java.util.Map;

/** One of DynamoDB's errors on its way to the caller. It is an answer, so it has no stack trace. */
public final class DynamoException extends RuntimeException {
  public static final String VALIDATION = "ValidationException";
  public static final String SERIALIZATION = "SerializationException";

  private final String type;
  private final transient Map<String, Bytes> members;

  /** The type has no namespace, as in {@code ResourceNotFoundException}. */
  public DynamoException(String type, String message) {
    this(type, message, Map.of());
  }

  public DynamoException(String type, String message, Map<String, Bytes> members) {
    super(message, null, false, false);
    this.type = type;
    this.members = members;
  }

  public static DynamoException validation(String message) {
    return new DynamoException(VALIDATION, message);
  }

  /** A validation error with the words that most of DynamoDB's start with. */
  public static DynamoException invalid(String cause) {
    return validation("One or more parameter values were invalid: " + cause);
  }

  /** The request's JSON has the wrong shape. */
  public static DynamoException serialization(String message) {
    return new DynamoException(SERIALIZATION, message);
  }

  /** A validation error with more words around it. Any other stays as it is. */
  public DynamoException reworded(String before, String after) {
    return type.equals(VALIDATION) ? validation(before + message() + after) : this;
  }

  public String type() {
    return type;
  }

  public String message() {
    return requireNonNull(getMessage());
  }

  /** What else the error's body has, as JSON by name, such as {@code CancellationReasons}. */
  public Map<String, Bytes> members() {
    return members;
  }
}

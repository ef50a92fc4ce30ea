package dev.cellar.rpc;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Encoded data has a field, a type or an enum value that only a later version knows. */
public final class UnknownNameException extends UncheckedIOException {
  UnknownNameException(String kind, Object name, IOException cause) {
    super(
        "found the %s '%s', which this version of Cellar does not know; upgrade it"
            .formatted(kind, name),
        cause);
  }
}

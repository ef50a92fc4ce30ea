package dev.cellar.http;

import dev.cellar.error.Problem;
import org.jspecify.annotations.Nullable;

/** An API that is not Cellar's, at {@code POST /}, with its own operations, callers and errors. */
public interface ForeignApi {
  /** The header that names an operation. */
  String TARGET = "X-Amz-Target";

  /** The route of an operation. Its handler checks a caller that comes with no grant. */
  Route route(String target);

  /** Turns away a caller that cannot pass that check, before its body takes any room. */
  void screen(@Nullable String authorization);

  Response refusal(Problem problem);
}

package dev.cellar.api.admin;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An API token that was created, revoked or reinstated.
 *
 * @param token the secret of a new token, which is shown only this once; else null
 * @param unconfirmed the nodes that may not know of the change yet
 */
public record ApiTokenChange(String name, @Nullable String token, List<String> unconfirmed) {
  /** Leaves the secret out, so that it reaches no log. */
  @Override
  public String toString() {
    return "ApiTokenChange[name=" + name + ", unconfirmed=" + unconfirmed + "]";
  }
}

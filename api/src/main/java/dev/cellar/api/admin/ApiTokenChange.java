package dev.cellar.api.admin;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An API token that was created, revoked or reinstated.
 *
 * @param token the secret of a new token, which is shown only this once; else null
 * @param accessKeyId with {@code secretAccessKey}, the same token for DynamoDB's API. Both are null
 *     too if the node's credentials have no signing key.
 * @param unconfirmed the nodes that may not know of the change yet
 */
public record ApiTokenChange(
    String name,
    @Nullable String token,
    @Nullable String accessKeyId,
    @Nullable String secretAccessKey,
    List<String> unconfirmed) {
  /** Leaves the secrets out, so that they reach no log. */
  @Override
  public String toString() {
    return "ApiTokenChange[name=" + name + ", unconfirmed=" + unconfirmed + "]";
  }
}

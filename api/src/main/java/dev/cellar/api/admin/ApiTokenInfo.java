package dev.cellar.api.admin;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An API token, without its secret. One that lists no datastores and no queues may use all.
 *
 * @param suspended whether a recovery of the catalog has put it out of use
 * @param expires when it stops working, or null for never
 */
public record ApiTokenInfo(
    String name,
    String role,
    String created,
    List<String> datastores,
    List<String> queues,
    boolean suspended,
    @Nullable String expires,
    boolean expired) {
  /** A reply leaves an empty list out. */
  public ApiTokenInfo {
    datastores = Objects.requireNonNullElse(datastores, List.of());
    queues = Objects.requireNonNullElse(queues, List.of());
  }
}

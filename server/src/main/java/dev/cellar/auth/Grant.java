package dev.cellar.auth;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import java.util.List;
import java.util.Locale;

/**
 * What a caller may do. If it names any datastores or queues, it may see those and nothing else.
 */
public record Grant(Role role, List<String> datastores, List<String> queues) {
  public static final Grant EVERYTHING = new Grant(Role.ADMIN, List.of(), List.of());
  public static final Grant NOTHING = new Grant(Role.NONE, List.of(), List.of());

  /** Each role includes those before it, except that only an admin includes {@link #BACKUP}. */
  public enum Role {
    NONE,
    READ,
    BACKUP,
    WRITE,
    ADMIN;

    boolean includes(Role other) {
      return compareTo(other) >= 0 && !(this == WRITE && other == BACKUP);
    }

    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public boolean wholeCluster() {
    return role != Role.NONE && datastores.isEmpty() && queues.isEmpty();
  }

  public boolean covers(String datastore) {
    return wholeCluster() || datastores.contains(datastore);
  }

  public boolean coversQueue(String queue) {
    return wholeCluster() || queues.contains(queue);
  }

  /** The refusal of anything that it does not cover, whether or not that exists. */
  public Problem outOfScope() {
    return new Problem(
        ErrorCode.FORBIDDEN,
        "your token is limited to the datastores %s and the queues %s"
            .formatted(datastores, queues));
  }

  public void require(Role needed) {
    if (!role.includes(needed)) {
      throw new ProblemException(
          ErrorCode.FORBIDDEN,
          "this takes a token with the role %s, and yours has %s"
              .formatted(needed.word(), role.word()));
    }
  }
}

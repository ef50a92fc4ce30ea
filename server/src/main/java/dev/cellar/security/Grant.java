package dev.cellar.security;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import java.util.List;
import java.util.Locale;

/**
 * What a caller may do.
 *
 * @param datastores the only datastores and queues that it may see; empty for the whole cluster
 */
public record Grant(Role role, List<String> datastores) {
  public static final Grant EVERYTHING = new Grant(Role.ADMIN, List.of());
  public static final Grant NOTHING = new Grant(Role.NONE, List.of(""));

  /** Each role includes those before it. */
  public enum Role {
    NONE,
    READ,
    WRITE,
    ADMIN;

    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public boolean limited() {
    return !datastores.isEmpty();
  }

  public boolean covers(String datastore) {
    return !limited() || datastores.contains(datastore);
  }

  public void require(Role needed) {
    if (role.compareTo(needed) < 0) {
      throw new CellarException(
          ErrorCode.FORBIDDEN,
          "this takes a token with the role %s, and yours has %s"
              .formatted(needed.word(), role.word()));
    }
  }

  /** The refusal is the same whether or not the datastore exists. */
  public void requireDatastore(String datastore) {
    if (!covers(datastore)) {
      throw outOfScope();
    }
  }

  public void requireWholeCluster() {
    if (limited()) {
      throw outOfScope();
    }
  }

  private CellarException outOfScope() {
    return new CellarException(
        ErrorCode.FORBIDDEN, "your token is limited to " + String.join(", ", datastores));
  }
}

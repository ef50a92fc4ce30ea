package dev.cellar.level;

import static java.util.Objects.requireNonNullElse;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import java.util.stream.Stream;

/** A version of Cellar, and the range of feature levels at which it can run. */
public record Build(String version, int lowestLevel, int highestLevel) {
  /** This program. Its version comes from the jar's manifest, which loose classes do not have. */
  public static final Build CURRENT =
      new Build(
          requireNonNullElse(Build.class.getPackage().getImplementationVersion(), "development"),
          Feature.BASELINE.level(),
          Stream.of(Feature.values()).mapToInt(Feature::level).max().orElseThrow());

  /** The hint that marks a refusal by {@link #requireSupport}. */
  private static final String UNSUPPORTED_LEVEL = "unsupported-level";

  public boolean supports(int level) {
    return lowestLevel <= level && level <= highestLevel;
  }

  /** Throws unless this build can run in a cluster at that level. */
  public void requireSupport(int level) {
    if (!supports(level)) {
      String remedy =
          level > highestLevel
              ? "install a later version"
              : "upgrade to an earlier version first, and run 'cellar finalize-upgrade'";
      String detail =
          "the cluster is at feature level %d, but Cellar %s supports %s; %s"
              .formatted(level, version, levels(), remedy);
      throw new Problem(ErrorCode.REFUSED, detail, UNSUPPORTED_LEVEL).exception();
    }
  }

  /** Whether {@link #requireSupport} raised the problem, on this node or another. */
  public static boolean isUnsupportedLevel(Problem problem) {
    return UNSUPPORTED_LEVEL.equals(problem.hint());
  }

  /** The range in words. */
  public String levels() {
    return lowestLevel == highestLevel
        ? "only level " + lowestLevel
        : "levels " + lowestLevel + " to " + highestLevel;
  }
}

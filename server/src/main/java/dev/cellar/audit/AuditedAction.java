package dev.cellar.audit;

import dev.cellar.util.Bytes;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a caller asks for, in the words of its event.
 *
 * @param target what it acts on, as a path under {@code /v1} such as {@code datastores/trips}
 * @param key the row key or shard key that it concerns. Only a hash of it is kept, and never shown.
 * @param prefix what begins all the other rows that it concerns. It is kept in the same way.
 */
public record AuditedAction(
    String kind, String target, String detail, @Nullable Bytes key, @Nullable Bytes prefix) {
  private static final int MAX_CHARACTERS = 600;
  private static final Pattern UNPRINTABLE = Pattern.compile("[^ -~]");

  /** A caller may paste a token where its name belongs. */
  private static final Pattern SECRET = Pattern.compile("cellar_[0-9a-f]{32,}");

  /** The texts come from a request that has not been checked yet. */
  public AuditedAction {
    target = cleaned(target);
    detail = cleaned(detail);
  }

  public static AuditedAction of(String kind, String target, String detail) {
    return new AuditedAction(kind, target, detail, null, null);
  }

  private static String cleaned(String text) {
    String safe =
        UNPRINTABLE.matcher(SECRET.matcher(text).replaceAll("(a secret)")).replaceAll("?");
    return safe.length() <= MAX_CHARACTERS ? safe : safe.substring(0, MAX_CHARACTERS) + "...";
  }
}

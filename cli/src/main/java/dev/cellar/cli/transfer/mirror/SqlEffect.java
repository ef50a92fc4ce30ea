package dev.cellar.cli.transfer.mirror;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** What a statement in the binary log may have done. */
enum SqlEffect {
  NONE,
  XA_START,
  XA_END,
  XA_COMMIT,
  XA_ROLLBACK,
  /** It may have redefined, emptied or replaced the tables that it names. */
  DEFINITION,
  /** It may have changed any rows, which the log does not show. */
  UNKNOWN;

  private static final Pattern LEADING =
      Pattern.compile("(?s)(?:\\s++|/\\*M?!\\d*|\\*/|/\\*.*?\\*/|(?:#|--)[^\n]*+)*+");
  private static final Pattern HARMLESS =
      Pattern.compile(
          "$|(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|GRANT|REVOKE|FLUSH|ANALYZE|OPTIMIZE"
              + "|SET (PASSWORD|DEFAULT ROLE)|(CREATE|DROP|ALTER) (USER|ROLE|TEMPORARY)"
              + "|CREATE (UNIQUE )?INDEX)\\b(?! NOT ATOMIC)",
          Pattern.CASE_INSENSITIVE);
  private static final Pattern DEFINING =
      Pattern.compile("(?i)(CREATE|ALTER|DROP|RENAME|TRUNCATE|REPAIR)\\b");

  static SqlEffect of(String sql) {
    String start = LEADING.matcher(sql).replaceFirst("");
    for (SqlEffect xa : List.of(XA_START, XA_END, XA_COMMIT, XA_ROLLBACK)) {
      if (start.startsWith(xa.name().replace('_', ' '))) {
        return xa;
      }
    }
    if (HARMLESS.matcher(start).lookingAt()) {
      return NONE;
    }
    return DEFINING.matcher(start).lookingAt() ? DEFINITION : UNKNOWN;
  }

  /** The transaction that an XA statement names. The server writes these in one form. */
  static String xid(String sql) {
    return sql.replaceFirst("^XA \\w+ ", "").toLowerCase(Locale.ROOT);
  }

  /** It errs towards yes. A name beyond ASCII may be written in any character set. */
  static boolean mentions(String sql, String name) {
    return !name.matches("[ -_a-~]*")
        || Pattern.compile("(?i)(?<![a-z_])" + Pattern.quote(name) + "(?!\\w)").matcher(sql).find();
  }
}

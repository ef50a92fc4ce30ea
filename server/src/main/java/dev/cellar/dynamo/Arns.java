package dev.cellar.dynamo;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Amazon Resource Names. A cluster has one set of tables, whatever region or account they name. */
final class Arns {
  private static final Pattern TABLE =
      Pattern.compile("arn:[a-z-]{1,20}:dynamodb:[^:]{0,64}:[^:]{0,64}:table/([^/]+)");

  private Arns() {}

  static String table(String region, String name) {
    return "arn:aws:dynamodb:" + region + ":000000000000:table/" + name;
  }

  static boolean isTable(String text) {
    return TABLE.matcher(text).matches();
  }

  /** The name in a table's ARN, and any other text itself. */
  static String tableName(String text) {
    if (!text.startsWith("arn:")) {
      return text;
    }
    Matcher arn = TABLE.matcher(text);
    return arn.matches() ? arn.group(1) : text;
  }
}

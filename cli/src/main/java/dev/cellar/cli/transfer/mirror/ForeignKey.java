package dev.cellar.cli.transfer.mirror;

import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A foreign key that changes its table when a parent row is deleted or updated. */
record ForeignKey(
    String child,
    List<String> columns,
    @Nullable String parentSchema,
    String parent,
    List<String> referenced,
    boolean onDelete,
    boolean onUpdate) {
  private static final String NAME = "`(?:[^`]|``)++`";
  private static final String NAMES = "\\(((?:" + NAME + "(?:, ?)?)+)\\)";
  private static final Pattern CLAUSE =
      Pattern.compile(
          "(?m)^  CONSTRAINT %s FOREIGN KEY %s REFERENCES (?:(%s)\\.)?(%s) %s(.*)"
              .formatted(NAME, NAMES, NAME, NAME, NAMES));

  /** From the definition, since MariaDB's information_schema hides the rules from a mere reader. */
  static List<ForeignKey> in(String table, String definition) {
    return CLAUSE
        .matcher(definition)
        .results()
        .map(clause ->
            new ForeignKey(
                table,
                names(clause.group(1)),
                clause.group(2) == null ? null : names(clause.group(2)).getFirst(),
                names(clause.group(3)).getFirst(),
                names(clause.group(4)),
                clause.group(5).matches(".*ON DELETE (CASCADE|SET).*"),
                clause.group(5).matches(".*ON UPDATE (CASCADE|SET).*")))
        .filter(key -> key.onDelete || key.onUpdate)
        .toList();
  }

  private static List<String> names(String quoted) {
    return Pattern.compile(NAME)
        .matcher(quoted)
        .results()
        .map(name -> name.group().substring(1, name.group().length() - 1).replace("``", "`"))
        .toList();
  }
}

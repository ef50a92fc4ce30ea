package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CommandException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how a file is read. */
final class FileOptions {
  private static final String FOR_TABLES = "--type, --separator, --decimal-comma and --thousands";

  @Option(
      names = "--format",
      paramLabel = "NAME",
      description =
          "csv, tsv (no quoting), mysql (a dump with \\N and escapes), json, jsonl, mongodb or"
              + " dynamodb. Needed only where a file has two readings.")
  @Nullable FileFormat format;

  @Option(
      names = "--encoding",
      paramLabel = "NAME",
      description = "That of a file with no byte order mark, such as windows-1252. Default: UTF-8.")
  @Nullable String encoding;

  @Option(
      names = "--records",
      paramLabel = "PATH",
      description = "The member of a JSON file that holds the records, such as data.results.")
  @Nullable String records;

  @Option(
      names = "--type",
      paramLabel = "FIELD=TYPE",
      split = ",",
      description =
          "Make a CSV column text, number, boolean or json; the FIELD * means all others. By default a"
              + " column is number if every value is one as written, else text.")
  Map<String, String> types = new LinkedHashMap<>();

  @Option(
      names = "--separator",
      paramLabel = "CHAR",
      description =
          "What separates CSV fields. Default: whichever of , ; tab and | fits the header.")
  @Nullable String separator;

  @Option(names = "--decimal-comma", description = "Read 12,5 in a CSV file as the number 12.5.")
  boolean decimalComma;

  @Option(
      names = "--thousands",
      paramLabel = "CHAR",
      description =
          "What groups the digits in a CSV file: a comma, an apostrophe, the word space, or a point,"
              + " which makes the comma decimal.")
  @Nullable String thousands;

  @Option(names = "--partial", description = "Take an export that is empty or lacks its last line.")
  boolean partial;

  boolean anyGiven() {
    return anyForTables() || format != null || encoding != null || records != null || partial;
  }

  /** With no keys, the file must be an export. {@code column} then overrides its columns. */
  Records open(Path path, String name, List<String> keys, @Nullable String column)
      throws IOException {
    if (keys.contains("")) {
      throw new CommandException("--key has an empty field name");
    }
    String cellColumn = ParsedRecord.column(column);
    TextFile file = new TextFile(path, name, charset());
    file.requireText();
    String head = file.head().stripLeading();
    boolean table = format == null ? looksLikeTable(name, head) : format.isTable();
    if (head.isEmpty() && (table || !keys.isEmpty())) {
      throw file.refusal("the file is empty");
    }
    if (!table) {
      if (anyForTables()) {
        throw file.refusal(FOR_TABLES + " are for CSV, and this is JSON");
      }
      return new JsonRecords(file, keys, column, new JsonRecords.Options(format, path(), partial));
    }
    if (records != null) {
      throw file.refusal("--records is for JSON, and this is CSV");
    }
    Map<String, FieldType> declared = new LinkedHashMap<>();
    types.forEach((field, type) -> declared.put(field.strip(), FieldType.named(type)));
    return new CsvRecords(
        file,
        keys,
        cellColumn,
        new CsvRecords.Options(
            format, separators(), declared, Notation.of(decimalComma, thousands)));
  }

  private boolean anyForTables() {
    return !types.isEmpty() || separator != null || decimalComma || thousands != null;
  }

  private static boolean looksLikeTable(String name, String head) {
    String plain = name.toLowerCase(Locale.ROOT).replaceFirst("\\.gz$", "");
    return plain.matches(".*\\.[ct]sv")
        || !(plain.matches(".*\\.(jsonl?|ndjson)")
            || head.isEmpty()
            || head.startsWith("{")
            || head.startsWith("["));
  }

  private Charset charset() {
    try {
      return encoding == null ? UTF_8 : Charset.forName(encoding.strip());
    } catch (IllegalArgumentException _) {
      throw new CommandException(
          "--encoding takes a name such as windows-1252, shift_jis or utf-16le, not '"
              + encoding
              + "'");
    }
  }

  /** A leading dot is how jq writes a path. */
  private String path() {
    return records == null ? "" : records.strip().replaceFirst("^\\.", "");
  }

  private String separators() {
    return switch (separator) {
      case null ->
          format == FileFormat.TSV || format == FileFormat.MYSQL ? "\t,;|" : CsvLayout.SEPARATORS;
      case "tab", "\\t" -> "\t";
      case String one when one.matches("[^\"\\r\\n]") && one.length() == 1 -> one;
      default -> throw new CommandException("--separator takes one character, or the word tab");
    };
  }
}

package dev.cellar.cli.transfer.importing;

import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.function.ObjLongConsumer;
import java.util.regex.Pattern;

/** JSON in which each line stands alone, so that a malformed one spoils no other. */
final class JsonLines {
  /** How a line ends that leaves a place for a value, which the next line would fill. */
  private static final Pattern OPEN_END = Pattern.compile("([\\[:]|[}\\]]\\s*+,)$");

  private boolean afterBroken;
  private boolean afterOpenEnd;
  private boolean spanning;

  private JsonLines() {}

  static void forEach(TextFile file, ObjLongConsumer<String> sink) throws IOException {
    forEachRaw(file, (line, number) -> sink.accept(record(line), number));
  }

  /**
   * Whether the broken lines look like pieces of larger records. The whole lines between them could
   * then be nested parts, which must not be stored as records.
   */
  static boolean hasPieces(TextFile file) throws IOException {
    JsonLines lines = new JsonLines();
    forEachRaw(file, (line, _) -> lines.observe(line));
    return lines.spanning;
  }

  private void observe(String line) {
    String bare = line.strip();
    boolean nested = Character.isWhitespace(line.charAt(0)) || bare.endsWith(",");
    spanning |= afterOpenEnd || (afterBroken && nested);
    afterBroken = !isValue(record(line));
    afterOpenEnd = afterBroken && OPEN_END.matcher(bare).find();
    spanning |= afterBroken && "}]\",".indexOf(bare.charAt(0)) >= 0;
  }

  private static boolean isValue(String text) {
    try {
      return Json.parse(text).size() > 0;
    } catch (InvalidRequestException _) {
      return false;
    }
  }

  /** Lines that were cut from an array keep their commas. */
  private static String record(String line) {
    String record = line.strip();
    return record.endsWith("},") ? record.substring(0, record.length() - 1) : record;
  }

  private static void forEachRaw(TextFile file, ObjLongConsumer<String> sink) throws IOException {
    try (TextFile.RecordReader text = file.open()) {
      BufferedReader lines = new BufferedReader(text);
      long number = 1;
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        // Files that were joined keep each one's byte order mark.
        String unmarked = line.startsWith("\uFEFF") ? line.substring(1) : line;
        if (!unmarked.isBlank()) {
          sink.accept(unmarked, number);
        }
        text.recordStartsAt(++number);
      }
    }
  }
}

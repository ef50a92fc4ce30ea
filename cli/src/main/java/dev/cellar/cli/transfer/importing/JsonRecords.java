package dev.cellar.cli.transfer.importing;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.JsonEOFException;
import dev.cellar.client.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.StringWriter;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** JSON Lines, a JSON array, or indented objects one after another. */
final class JsonRecords implements Records {
  static final JsonFactory FACTORY = Json.newFactory();

  /** A start that shows that records span lines. */
  private static final Pattern SPANS_LINES = Pattern.compile("\\s*+(\\[|\\{[ \\t]*+[\\r\\n])");

  private static final Pattern LONE_SURROGATE = Pattern.compile("\\p{Cs}");

  private final TextFile file;
  private final List<String> keys;
  private final @Nullable String column;

  private long count;
  private boolean anyGood;
  private ParsedRecord.@Nullable Bad firstBad;

  JsonRecords(TextFile file, List<String> keys, @Nullable String column) {
    this.file = file;
    this.keys = keys;
    this.column = column;
  }

  @Override
  public Survey survey(Runnable progress) throws IOException {
    forEachRecord((record, line) -> {
      progress.run();
      count++;
      if (anyGood) {
        return;
      }
      switch (JsonCells.entry(line, record, keys, column)) {
        case ParsedRecord.Good _ -> anyGood = true;
        case ParsedRecord.Bad bad -> firstBad = firstBad == null ? bad : firstBad;
      }
    });
    if (firstBad != null && !anyGood) {
      throw file.unusable(firstBad.line(), firstBad.reason());
    }
    return new Survey(count, List.of());
  }

  @Override
  public void read(Consumer<ParsedRecord> sink) throws IOException {
    forEachRecord((record, line) -> sink.accept(JsonCells.entry(line, record, keys, column)));
  }

  static String explain(JsonProcessingException e) {
    return switch (e) {
      case JsonEOFException _ -> "malformed JSON: it ends too early";
      case StreamConstraintsException _ ->
          "the record nests deeper than 256 levels, or is too large";
      default -> "malformed JSON: " + Json.explain(e);
    };
  }

  private void forEachRecord(ObjLongConsumer<String> sink) throws IOException {
    try (TextFile.RecordReader text = file.open()) {
      if (SPANS_LINES.matcher(file.head()).lookingAt()) {
        forEachValue(text, sink);
      } else {
        forEachLine(text, sink);
      }
    }
  }

  /** A line stands alone, so a malformed one spoils no other. */
  private static void forEachLine(TextFile.RecordReader text, ObjLongConsumer<String> sink)
      throws IOException {
    BufferedReader lines = new BufferedReader(text);
    long number = 1;
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      // Files that were joined keep each one's byte order mark.
      String record = (line.startsWith("\uFEFF") ? line.substring(1) : line).strip();
      if (!record.isEmpty()) {
        // Lines cut from an array keep their commas.
        sink.accept(
            record.endsWith("},") ? record.substring(0, record.length() - 1) : record, number);
      }
      text.recordStartsAt(++number);
    }
  }

  /** After a syntax error nothing tells where the next record starts, so it ends the import. */
  private void forEachValue(TextFile.RecordReader text, ObjLongConsumer<String> sink)
      throws IOException {
    JsonParser parser = FACTORY.createParser(text);
    try {
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        boolean outerBracket =
            token == JsonToken.END_ARRAY
                || (token == JsonToken.START_ARRAY
                    && parser.getParsingContext().getNestingDepth() == 1);
        if (!outerBracket) {
          long line = parser.currentTokenLocation().getLineNr();
          text.recordStartsAt(line);
          sink.accept(compact(parser), line);
        }
      }
    } catch (JsonProcessingException e) {
      throw file.refusal(parser.currentLocation().getLineNr(), explain(e));
    }
  }

  /** Copies the value at the cursor without its indentation, and with numbers as written. */
  private static String compact(JsonParser parser) throws IOException {
    StringWriter text = new StringWriter();
    try (JsonGenerator copy = FACTORY.createGenerator(text)) {
      do {
        if (parser.currentToken().isNumeric()) {
          copy.writeNumber(parser.getText());
        } else {
          copy.copyCurrentEvent(parser);
        }
      } while (!copy.getOutputContext().inRoot() && parser.nextToken() != null);
    }
    return LONE_SURROGATE
        .matcher(text.toString())
        .replaceAll(half -> "\\\\u" + Integer.toHexString(half.group().charAt(0)));
  }
}

package dev.cellar.cli.transfer.importing;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.JsonEOFException;
import dev.cellar.cli.transfer.JsonParts;
import dev.cellar.client.Json;
import java.io.IOException;
import java.io.Reader;
import java.util.Optional;
import java.util.function.ObjLongConsumer;

/**
 * Cuts the records out of JSON with a streaming parser, so the layout of lines is of no account.
 */
final class JsonValues {
  /** A syntax error. After it, nothing tells where the next record starts. */
  static final class Malformed extends IOException {
    final long line;

    Malformed(long line, JsonProcessingException cause) {
      super(explain(cause), cause);
      this.line = line;
    }
  }

  private final TextFile file;
  private final TextFile.RecordReader text;
  private final ObjLongConsumer<String> sink;

  /** What the parser has read, from the offset {@code windowStart} on. */
  private final StringBuilder window = new StringBuilder();

  private long windowStart;
  private long lastLine;
  private boolean oneToALine = true;

  private JsonValues(TextFile file, TextFile.RecordReader text, ObjLongConsumer<String> sink) {
    this.file = file;
    this.text = text;
    this.sink = sink;
  }

  /**
   * Gives each record's source text and line, and says whether the file is JSON Lines.
   *
   * @param path the member of each outermost object that holds the records, or empty
   */
  static boolean forEach(TextFile file, String path, ObjLongConsumer<String> sink)
      throws IOException {
    try (TextFile.RecordReader text = file.open()) {
      return new JsonValues(file, text, sink).read(path);
    }
  }

  /** The path of the first array of objects inside the object that a file starts with. */
  static Optional<String> firstArray(String head) throws IOException {
    try (JsonParser parser = JsonParts.parser(head)) {
      return parser.nextToken() == JsonToken.START_OBJECT ? firstArray(parser) : Optional.empty();
    } catch (JsonProcessingException _) {
      return Optional.empty();
    }
  }

  private static Optional<String> firstArray(JsonParser parser) throws IOException {
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      JsonToken token = parser.nextToken();
      if (token == JsonToken.START_OBJECT) {
        Optional<String> inner = firstArray(parser);
        if (inner.isPresent()) {
          return Optional.of(name + "." + inner.get());
        }
      } else if (token == JsonToken.START_ARRAY) {
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          if (parser.currentToken() == JsonToken.START_OBJECT) {
            return Optional.of(name);
          }
          parser.skipChildren();
        }
      }
    }
    return Optional.empty();
  }

  static String explain(JsonProcessingException e) {
    return switch (e) {
      case JsonEOFException _ -> "malformed JSON: it ends too early";
      case StreamConstraintsException _ ->
          "the record nests deeper than 256 levels, or is too large";
      default -> "malformed JSON: " + Json.explain(e);
    };
  }

  private boolean read(String path) throws IOException {
    JsonParser parser = JsonParts.FACTORY.createParser(new Recorder());
    try {
      boolean arrays = parser.nextToken() == JsonToken.START_ARRAY;
      for (; parser.currentToken() != null; parser.nextToken()) {
        if (path.isEmpty()) {
          records(parser, arrays);
        } else {
          long line = parser.currentTokenLocation().getLineNr();
          if (!descend(parser, path)) {
            throw file.refusal(line, "the value that starts here has no --records " + path);
          }
        }
      }
      return oneToALine && !arrays && path.isEmpty();
    } catch (JsonProcessingException e) {
      throw new Malformed(parser.currentLocation().getLineNr(), e);
    }
  }

  /** Passes the value at the cursor, and says whether the path leads to something inside it. */
  private boolean descend(JsonParser parser, String path) throws IOException {
    boolean found = false;
    if (parser.currentToken() == JsonToken.START_ARRAY) {
      found = true;
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        found &= descend(parser, path);
      }
    } else if (parser.currentToken() == JsonToken.START_OBJECT) {
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        if (path.equals(name)) {
          records(parser, true);
          found = true;
        } else if (path.startsWith(name + ".")) {
          found |= descend(parser, path.substring(name.length() + 1));
        } else {
          skip(parser);
        }
      }
    }
    return found;
  }

  /** Passes a value of any size. */
  private void skip(JsonParser parser) throws IOException {
    int depth = 0;
    do {
      JsonToken token = parser.currentToken();
      depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
      if (token != JsonToken.FIELD_NAME) {
        forgetBefore(parser);
      }
    } while (depth > 0 && parser.nextToken() != null);
  }

  private void records(JsonParser parser, boolean arrays) throws IOException {
    if (arrays && parser.currentToken() == JsonToken.START_ARRAY) {
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        record(parser);
      }
    } else {
      record(parser);
    }
  }

  private void record(JsonParser parser) throws IOException {
    long line = parser.currentTokenLocation().getLineNr();
    int from = forgetBefore(parser);
    boolean object = parser.currentToken() == JsonToken.START_OBJECT;
    parser.skipChildren();
    long endLine = parser.currentTokenLocation().getLineNr();
    oneToALine &= line > lastLine && line == endLine;
    lastLine = endLine;
    int to = (int) (parser.currentLocation().getCharOffset() - windowStart);
    // All that counts of any other value is that it is no object.
    sink.accept(object ? window.substring(from, to) : "null", line);
  }

  /** Lets go of the text before the token at the cursor, and gives its index in the window. */
  private int forgetBefore(JsonParser parser) {
    text.recordStartsAt(parser.currentTokenLocation().getLineNr());
    int index = (int) (parser.currentTokenLocation().getCharOffset() - windowStart);
    if (index > window.length() / 2) {
      window.delete(0, index);
      windowStart += index;
      return 0;
    }
    return index;
  }

  /** Copies what the parser reads to the window. */
  private final class Recorder extends Reader {
    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
      int count = text.read(buffer, offset, length);
      window.append(buffer, offset, Math.max(0, count));
      return count;
    }

    @Override
    public void close() {} // The text is closed where it was opened.
  }
}

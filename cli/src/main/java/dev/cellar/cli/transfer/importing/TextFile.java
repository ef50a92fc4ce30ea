package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CommandException;
import dev.cellar.client.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.LineNumberReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ProxyReader;

/**
 * UTF-8 text that can be read many times.
 *
 * @param name what the user calls it
 */
record TextFile(Path path, String name) {
  /** The largest body, with room for its keys and for what readers buffer. */
  private static final int MAX_RECORD_CHARACTERS = Json.MAX_BYTES + (1 << 20);

  private static final int HEAD_CHARACTERS = 1 << 18;

  /** Stops a record that never ends, as after an unclosed quote, before it fills the memory. */
  final class RecordReader extends ProxyReader {
    private long line = 1;
    private long characters;

    private RecordReader(Reader text) {
      super(text);
    }

    void recordStartsAt(long line) {
      this.line = line;
      characters = 0;
    }

    @Override
    protected void afterRead(int count) {
      characters += count;
      if (characters > MAX_RECORD_CHARACTERS) {
        throw refusal(line, "the record is larger than 16 MiB, or a quote is never closed");
      }
    }
  }

  RecordReader open() throws IOException {
    return new RecordReader(new InputStreamReader(bytes(), UTF_8.newDecoder()));
  }

  /** Enough of the start to tell the file's layout. */
  String head() throws IOException {
    try (Reader text = open()) {
      char[] head = new char[HEAD_CHARACTERS];
      return new String(head, 0, IOUtils.read(text, head));
    }
  }

  void requireUtf8() throws IOException {
    String advice = "save it as UTF-8 text (in a spreadsheet, as \"CSV UTF-8\")";
    try (Reader text = new InputStreamReader(bytes(), UTF_8.newDecoder())) {
      text.transferTo(Writer.nullWriter());
    } catch (CharacterCodingException e) {
      throw refusal(firstUndecodableLine(), "this is not UTF-8; " + advice);
    }
    // UTF-16 without a mark can pass as UTF-8 with a NUL beside each letter.
    if (head().chars().limit(4).anyMatch(c -> c == 0)) {
      throw refusal("this is UTF-16 or binary data; " + advice);
    }
  }

  CommandException refusal(String reason) {
    return new CommandException(name + ": " + reason + ". Nothing was imported.");
  }

  CommandException refusal(long line, String reason) {
    return refusal("line " + line + ": " + reason);
  }

  CommandException unusable(long firstLine, String reason) {
    return refusal("no record is usable; line " + firstLine + ": " + reason);
  }

  private long firstUndecodableLine() throws IOException {
    try (LineNumberReader text = new LineNumberReader(new InputStreamReader(bytes(), UTF_8))) {
      int c;
      do {
        c = text.read();
      } while (c >= 0 && c != '\uFFFD');
      return text.getLineNumber() + 1L;
    }
  }

  private InputStream bytes() throws IOException {
    return BOMInputStream.builder().setInputStream(Files.newInputStream(path)).get();
  }
}

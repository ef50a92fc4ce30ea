package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CommandException;
import dev.cellar.client.Json;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.LineNumberReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ProxyReader;

/**
 * Text that can be read many times. It may be compressed with gzip.
 *
 * @param name what the user calls it
 * @param encoding that of a file without a byte order mark
 */
record TextFile(Path path, String name, Charset encoding) {
  /** The largest body, with room for its keys and for what readers buffer. */
  private static final int MAX_RECORD_CHARACTERS = Json.MAX_BYTES + (1 << 20);

  private static final int HEAD_CHARACTERS = 1 << 18;
  private static final int BUFFER_BYTES = 1 << 16;
  private static final byte[] GZIP = {0x1F, (byte) 0x8B};
  private static final byte[] ZIP = {'P', 'K', 3, 4};

  /** A record that is too large to store, or never ends, as after an unclosed quote. */
  static final class EndlessRecord extends IOException {
    final long line;

    EndlessRecord(long line) {
      super("the record is larger than 16 MiB, or a quote is never closed");
      this.line = line;
    }
  }

  /** Stops an endless record before it fills the memory. */
  static final class RecordReader extends ProxyReader {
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
    protected void afterRead(int count) throws EndlessRecord {
      characters += count;
      if (characters > MAX_RECORD_CHARACTERS) {
        throw new EndlessRecord(line);
      }
    }
  }

  RecordReader open() throws IOException {
    BOMInputStream bytes = bytes();
    return new RecordReader(new InputStreamReader(bytes, charset(bytes).newDecoder()));
  }

  /** Enough of the start to tell the file's layout. */
  String head() throws IOException {
    try (Reader text = open()) {
      char[] head = new char[HEAD_CHARACTERS];
      return new String(head, 0, IOUtils.read(text, head));
    }
  }

  /** Refuses the file unless all of it is text in its encoding. */
  void requireText() throws IOException {
    if (startsWith(ZIP)) {
      throw refusal("this is a workbook or a zip archive; save the sheet as CSV, or unpack it");
    }
    try (BOMInputStream bytes = bytes()) {
      Charset charset = charset(bytes);
      try {
        new InputStreamReader(bytes, charset.newDecoder()).transferTo(Writer.nullWriter());
      } catch (CharacterCodingException e) {
        throw refusal(
            firstUndecodableLine(),
            "this is not "
                + charset
                + (bytes.hasBOM()
                    ? ", though its byte order mark says so"
                    : "; name its encoding, as in --encoding "
                        + (charset.equals(UTF_8) ? "windows-1252" : "utf-8")));
      }
    } catch (ZipException | EOFException e) {
      throw refusal("the gzip data is damaged or cut short");
    }
    // UTF-16 without a mark can pass as UTF-8 with a NUL beside each letter.
    if (head().chars().limit(4).anyMatch(c -> c == 0)) {
      throw refusal("this is binary data, or UTF-16 that needs --encoding utf-16le or utf-16be");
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
    try (BOMInputStream bytes = bytes();
        LineNumberReader text =
            new LineNumberReader(new InputStreamReader(bytes, charset(bytes)))) {
      int c;
      do {
        c = text.read();
      } while (c >= 0 && c != '\uFFFD');
      return text.getLineNumber() + 1L;
    }
  }

  private Charset charset(BOMInputStream bytes) throws IOException {
    return bytes.hasBOM() ? Charset.forName(bytes.getBOMCharsetName()) : encoding;
  }

  private BOMInputStream bytes() throws IOException {
    InputStream stored = Files.newInputStream(path);
    return BOMInputStream.builder()
        .setInputStream(startsWith(GZIP) ? new GZIPInputStream(stored, BUFFER_BYTES) : stored)
        .setByteOrderMarks(
            ByteOrderMark.UTF_8,
            ByteOrderMark.UTF_16LE,
            ByteOrderMark.UTF_16BE,
            ByteOrderMark.UTF_32LE,
            ByteOrderMark.UTF_32BE)
        .get();
  }

  private boolean startsWith(byte[] signature) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      return Arrays.equals(in.readNBytes(signature.length), signature);
    }
  }
}

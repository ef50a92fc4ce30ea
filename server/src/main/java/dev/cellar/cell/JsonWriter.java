package dev.cellar.cell;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Writes a JSON text that has stored bodies spliced in, byte for byte. */
public final class JsonWriter {
  private static final JsonFactory FACTORY =
      new ObjectMapper()
          .getFactory()
          .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8.mappedFeature());

  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
  private final JsonGenerator generator;

  /** Writes one value. */
  public interface Content {
    void writeTo(JsonWriter writer) throws IOException;
  }

  private JsonWriter() throws IOException {
    generator = FACTORY.createGenerator(bytes);
  }

  public static Bytes write(Content content) {
    try {
      JsonWriter writer = new JsonWriter();
      content.writeTo(writer);
      writer.generator.close();
      return Bytes.wrap(writer.bytes.toByteArray());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public JsonGenerator json() {
    return generator;
  }

  /** Writes a value that is known to be valid JSON. */
  public void raw(Bytes value) throws IOException {
    generator.writeRawValue(""); // Emits the separator that is due.
    generator.flush();
    bytes.writeBytes(value.array());
  }
}

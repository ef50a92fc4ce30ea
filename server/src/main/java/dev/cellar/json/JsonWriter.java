package dev.cellar.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cellar.api.JsonSyntax;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Writes a JSON text that has stored bodies spliced in, byte for byte. */
public final class JsonWriter {
  private static final JsonFactory FACTORY =
      new ObjectMapper()
          .getFactory()
          .setRecyclerPool(JsonSyntax.BUFFERS)
          .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8.mappedFeature());

  private final JsonBuffer buffer = new JsonBuffer(256);
  private final JsonGenerator generator;

  /** Writes one value. */
  public interface Content {
    void writeTo(JsonWriter writer) throws IOException;
  }

  private JsonWriter() throws IOException {
    generator =
        FACTORY.createGenerator(
            new OutputStream() {
              @Override
              public void write(int next) {
                buffer.append((char) next);
              }

              @Override
              public void write(byte[] bytes, int from, int count) {
                buffer.append(bytes, from, count);
              }
            });
  }

  public static Bytes write(Content content) {
    try {
      JsonWriter writer = new JsonWriter();
      content.writeTo(writer);
      writer.generator.close();
      return writer.buffer.toBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A record as an object with a member for each component. */
  public static Bytes of(Record value) {
    return write(out -> out.json().writeObject(value));
  }

  public JsonGenerator json() {
    return generator;
  }

  /** Writes a value that is known to be valid JSON. */
  public void raw(Bytes value) throws IOException {
    generator.writeRawValue(""); // Emits the separator that is due.
    generator.flush();
    buffer.value(value);
  }

  /** Takes further members of an open object that has some already, each after a comma. */
  public JsonBuffer members() throws IOException {
    JsonStreamContext open = generator.getOutputContext();
    if (!open.inObject() || open.getEntryCount() == 0) {
      throw new IllegalStateException("the object needs a first member");
    }
    generator.flush();
    return buffer;
  }
}

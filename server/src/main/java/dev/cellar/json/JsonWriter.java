package dev.cellar.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cellar.api.JsonSyntax;
import dev.cellar.util.Bytes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Writes a JSON text that has stored bodies spliced in, byte for byte. */
public final class JsonWriter {
  private static final JsonFactory FACTORY =
      new ObjectMapper()
          .getFactory()
          .setRecyclerPool(JsonSyntax.BUFFERS)
          .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8.mappedFeature());

  /** A body, and where it goes in the text around it. */
  private record Splice(int offset, Bytes body) {}

  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
  private final List<Splice> splices = new ArrayList<>();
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
      return writer.spliced();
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
    splices.add(new Splice(bytes.size() + generator.getOutputBuffered(), value));
  }

  /** Copies each body once. */
  private Bytes spliced() {
    byte[] text = bytes.toByteArray();
    if (splices.isEmpty()) {
      return Bytes.wrap(text);
    }
    int length = text.length + splices.stream().mapToInt(it -> it.body.length()).sum();
    ByteBuffer whole = ByteBuffer.allocate(length);
    int from = 0;
    for (Splice splice : splices) {
      whole.put(text, from, splice.offset - from).put(splice.body.array());
      from = splice.offset;
    }
    return Bytes.wrap(whole.put(text, from, text.length - from).array());
  }
}

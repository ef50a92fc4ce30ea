package dev.cellar.client.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.cellar.api.JsonSyntax;
import dev.cellar.api.SurrogateMask;
import dev.cellar.client.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a reply in one pass, and cuts the bodies in it out as bytes. */
public final class ReplyParser extends JsonParserDelegate {
  private static final JsonFactory FACTORY = Json.newFactory();

  /** Reads the value at the cursor, and leaves the cursor on that value's last token. */
  public interface Reader<T> {
    T read(ReplyParser reply) throws IOException;
  }

  private final byte[] source;

  private ReplyParser(byte[] source) throws IOException {
    super(FACTORY.createParser(SurrogateMask.apply(source)));
    this.source = source;
  }

  public static <T> T read(byte[] source, Reader<T> reader) {
    try (ReplyParser parser = new ReplyParser(source)) {
      parser.nextToken();
      return reader.read(parser);
    } catch (IOException e) {
      throw new UncheckedIOException(
          e instanceof JsonProcessingException json ? Json.explain(json) : e.getMessage(), e);
    }
  }

  /** Moves to the value of the object's next field and names it, or gives null at the end. */
  @Nullable String nextField() throws IOException {
    String name = delegate.nextFieldName();
    if (name != null) {
      delegate.nextToken();
    }
    return name;
  }

  <T> List<T> list(Reader<T> item) throws IOException {
    if (!delegate.hasToken(JsonToken.START_ARRAY)) {
      throw new IOException("a list is missing");
    }
    List<T> items = new ArrayList<>();
    while (delegate.nextToken() != JsonToken.END_ARRAY) {
      items.add(item.read(this));
    }
    return items;
  }

  /** The value's bytes. Nodes add no whitespace, so any around it is part of the stored body. */
  public Json raw() throws IOException {
    int from = (int) delegate.currentTokenLocation().getByteOffset();
    delegate.skipChildren();
    delegate.finishToken();
    int to = (int) delegate.currentLocation().getByteOffset();
    while (from > 0 && JsonSyntax.isSpace(source[from - 1])) {
      from--;
    }
    while (to < source.length && JsonSyntax.isSpace(source[to])) {
      to++;
    }
    return PackageAccess.get().json(Arrays.copyOfRange(source, from, to));
  }
}

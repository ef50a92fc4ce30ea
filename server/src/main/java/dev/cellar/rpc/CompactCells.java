package dev.cellar.rpc;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.module.SimpleModule;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.List;

/**
 * Writes a {@link CellVersion} as a list of its components in order, without names or reflection,
 * since pages carry them by the thousand. The form with names, which format 1 had, is read too.
 */
final class CompactCells {
  private CompactCells() {}

  static SimpleModule module() {
    return new SimpleModule()
        .addSerializer(CellVersion.class, new Writer())
        .setDeserializerModifier(
            new BeanDeserializerModifier() {
              @Override
              public JsonDeserializer<?> modifyDeserializer(
                  DeserializationConfig config, BeanDescription type, JsonDeserializer<?> named) {
                return type.getBeanClass() == CellVersion.class ? new Reader(named) : named;
              }
            });
  }

  private static final class Writer extends JsonSerializer<CellVersion> {
    @Override
    public void serialize(CellVersion cell, JsonGenerator out, SerializerProvider provider)
        throws IOException {
      out.writeStartArray();
      out.writeBinary(cell.key().token().array());
      out.writeBinary(cell.key().row().array());
      out.writeBinary(cell.key().column().array());
      out.writeNumber(cell.version());
      out.writeNumber(cell.partition());
      out.writeNumber(cell.position());
      out.writeNumber(cell.time());
      out.writeNumber(cell.replaces());
      out.writeNumber(cell.expires());
      out.writeNumber(cell.lifetimeSource().code());
      out.writeNumber(cell.size());
      Bytes body = cell.body();
      if (body == null) {
        out.writeNull();
      } else {
        out.writeBinary(body.array());
      }
      out.writeEndArray();
    }
  }

  private static final class Reader extends DelegatingDeserializer {
    Reader(JsonDeserializer<?> named) {
      super(named);
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> named) {
      return new Reader(named);
    }

    @Override
    public Object deserialize(JsonParser in, DeserializationContext context) throws IOException {
      if (!in.isExpectedStartArrayToken()) {
        return super.deserialize(in, context);
      }
      CellVersion cell =
          new CellVersion(
              new CellKey(bytes(in), bytes(in), bytes(in)),
              number(in),
              number(in),
              number(in),
              number(in),
              number(in),
              number(in),
              source(in),
              (int) number(in),
              in.nextToken() == JsonToken.VALUE_NULL ? null : Bytes.wrap(in.getBinaryValue()));
      if (in.nextToken() != JsonToken.END_ARRAY) {
        throw UnrecognizedPropertyException.from(in, CellVersion.class, "after body", List.of());
      }
      return cell;
    }

    private static Lifetime.Source source(JsonParser in) throws IOException {
      long code = number(in);
      try {
        return Lifetime.Source.ofCode((int) code);
      } catch (IndexOutOfBoundsException _) {
        throw InvalidFormatException.from(in, "an unknown source", code, Lifetime.Source.class);
      }
    }

    private static Bytes bytes(JsonParser in) throws IOException {
      in.nextToken();
      return Bytes.wrap(in.getBinaryValue());
    }

    private static long number(JsonParser in) throws IOException {
      in.nextToken();
      return in.getLongValue();
    }
  }
}

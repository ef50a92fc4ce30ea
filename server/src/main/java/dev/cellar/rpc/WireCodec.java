package dev.cellar.rpc;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.InvalidTypeIdException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.databind.jsontype.NamedType;
import com.fasterxml.jackson.dataformat.smile.SmileFactory;
import com.fasterxml.jackson.dataformat.smile.SmileGenerator;
import com.fasterxml.jackson.dataformat.smile.databind.SmileMapper;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.JsonSyntax;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes records for the Raft log, stored state and calls between nodes: one byte of format
 * version, then Smile. The names of fields and enum values are part of the format, and {@code
 * SchemaTest} pins them. A sealed interface needs {@code @JsonTypeInfo(use = NAME)}. Each of its
 * records, and each message, declares its name with {@link JsonTypeName}. Cells alone go without
 * names: see {@link CompactCells}.
 *
 * <p>Decoding drops nothing: a name that this build does not know is an {@link
 * UnknownNameException}. A missing field is null or zero.
 */
public final class WireCodec {
  public static final int FORMAT = 2;

  /** What reading an older format fails with. Only the migration knows what such data means. */
  public static final Problem OLD_FORMAT =
      new Problem(
          ErrorCode.REFUSED,
          "found data in format 1, of Cellar 0.1.0; stop every old node before starting new ones");

  static final ObjectMapper MAPPER =
      SmileMapper.builder(SmileFactory.builder().recyclerPool(JsonSyntax.BUFFERS).build())
          .disable(SmileGenerator.Feature.ENCODE_BINARY_AS_7BIT)
          .enable(SmileGenerator.Feature.CHECK_SHARED_STRING_VALUES)
          .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
          .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .visibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
          .defaultPropertyInclusion(
              JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
          .addModule(CompactCells.module())
          .annotationIntrospector(new SealedSubtypes())
          .build();

  private static final Map<Type, ObjectWriter> WRITERS = new ConcurrentHashMap<>();
  private static final Map<Type, ObjectReader> READERS = new ConcurrentHashMap<>();
  private static final Map<Class<?>, String> NAMES = new ConcurrentHashMap<>();

  private WireCodec() {}

  public static Bytes encode(Object value) {
    return encode(value, value.getClass());
  }

  /** A list of a sealed type needs its declared type, which the list itself has lost. */
  public static Bytes encode(Object value, Type type) {
    try {
      ByteArrayBuilder bytes = new ByteArrayBuilder(512);
      bytes.write(FORMAT);
      WRITERS
          .computeIfAbsent(type, it -> MAPPER.writerFor(MAPPER.constructType(it)))
          .writeValue(bytes, value);
      return Bytes.wrap(bytes.toByteArray());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static <T> T decode(Bytes bytes, Class<T> type) {
    return type.cast(decode(bytes, (Type) type));
  }

  public static Object decode(Bytes bytes, Type type) {
    byte[] array = bytes.array();
    if (array.length > 0) {
      checkFormat(array[0]);
    }
    try {
      return READERS
          .computeIfAbsent(type, it -> MAPPER.readerFor(MAPPER.constructType(it)))
          .readValue(array, 1, array.length - 1);
    } catch (UnrecognizedPropertyException e) {
      throw new UnknownNameException("field", e.getPropertyName(), e);
    } catch (InvalidTypeIdException e) {
      throw e.getTypeId() == null
          ? new UncheckedIOException(e)
          : new UnknownNameException("type", e.getTypeId(), e);
    } catch (InvalidFormatException e) {
      throw e.getTargetType().isEnum()
          ? new UnknownNameException("value", e.getValue(), e)
          : new UncheckedIOException(e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void checkFormat(byte format) {
    if (format > FORMAT) {
      throw ProblemException.refused(
          "found data in format %d, but this Cellar reads up to format %d; upgrade it"
              .formatted(format, FORMAT));
    }
    if (format < FORMAT) {
      throw format == 1
          ? OLD_FORMAT.exception()
          : new UncheckedIOException(new IOException("there is no format " + format));
    }
  }

  /** The name under which a record is stored or sent. Renaming its class does not change that. */
  public static String nameOf(Class<?> type) {
    return NAMES.computeIfAbsent(type, WireCodec::declaredName);
  }

  private static String declaredName(Class<?> type) {
    JsonTypeName name = type.getAnnotation(JsonTypeName.class);
    if (name == null) {
      throw new IllegalStateException(type + " needs @JsonTypeName");
    }
    return name.value();
  }

  /** The type argument with which a class implements a generic interface. */
  public static Type typeArgument(Class<?> type, Class<?> genericInterface) {
    return MAPPER.constructType(type).findTypeParameters(genericInterface)[0];
  }

  private static final class SealedSubtypes extends JacksonAnnotationIntrospector {
    @Override
    public @Nullable List<NamedType> findSubtypes(Annotated annotated) {
      Class<?> type = annotated.getRawType();
      return type != null && type.isSealed() && type.isInterface()
          ? Stream.of(type.getPermittedSubclasses())
              .map(it -> new NamedType(it, nameOf(it)))
              .toList()
          : null;
    }
  }
}

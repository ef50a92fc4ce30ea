package dev.cellar.http;

import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks a record that came from outside. The decoder leaves a missing field null. */
final class RequiredFields {
  private static final ClassValue<List<RecordComponent>> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected List<RecordComponent> computeValue(Class<?> type) {
          List<RecordComponent> all =
              Arrays.stream(type.getRecordComponents())
                  .filter(it -> !it.getType().isPrimitive())
                  .toList();
          all.forEach(it -> it.getAccessor().setAccessible(true));
          return all;
        }
      };

  private RequiredFields() {}

  /**
   * Whether the only nulls in a value, and in its records and lists, are {@link Nullable} fields.
   */
  static boolean present(@Nullable Object value) {
    return switch (value) {
      case null -> false;
      case List<?> list -> list.stream().allMatch(RequiredFields::present);
      case Record record ->
          COMPONENTS.get(record.getClass()).stream().allMatch(it -> present(record, it));
      default -> true;
    };
  }

  private static boolean present(Record record, RecordComponent component) {
    try {
      Object value = component.getAccessor().invoke(record);
      return value == null
          ? component.getAnnotatedType().isAnnotationPresent(Nullable.class)
          : present(value);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }
}

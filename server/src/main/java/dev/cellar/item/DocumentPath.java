package dev.cellar.item;

import static java.util.Objects.requireNonNullElse;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An attribute, or a value within one, such as {@code stops[0].city}. */
@JsonTypeName("Path")
public record DocumentPath(List<PathStep> steps) implements Operand {
  /**
   * Into a map or a list.
   *
   * @param name as it is stored, with its quotes; null for an index
   */
  public record PathStep(@Nullable Bytes name, int index) {
    public static PathStep named(String name) {
      return new PathStep(StoredForm.spelled(name), 0);
    }

    public static PathStep at(int index) {
      return new PathStep(null, index);
    }

    @Override
    public String toString() {
      return name == null ? "[" + index + "]" : JsonSlice.of(name).string();
    }
  }

  public static DocumentPath of(String attribute) {
    return new DocumentPath(List.of(PathStep.named(attribute)));
  }

  /** The name of the attribute that it starts at. */
  public String attribute() {
    return steps.getFirst().toString();
  }

  /** Its last name, with the indexes that follow that. */
  public String lastName() {
    StringBuilder name = new StringBuilder();
    for (PathStep step : steps) {
      if (step.name() != null) {
        name.setLength(0);
      }
      name.append(step);
    }
    return name.toString();
  }

  public boolean nested() {
    return steps.size() > 1;
  }

  @Override
  public @Nullable JsonSlice valueIn(JsonSlice item, WorkLimit work) {
    JsonSlice value = item;
    for (int i = 0; i < steps.size() && value != null; i++) {
      work.spend(value.length());
      Bytes name = steps.get(i).name();
      AttributeType type = i == 0 ? AttributeType.M : StoredForm.typeOf(value);
      if (name != null && type == AttributeType.M) {
        value = StoredForm.member(i == 0 ? value : StoredForm.unwrapped(value), name);
      } else {
        value =
            name == null && type == AttributeType.L ? element(value, steps.get(i).index()) : null;
      }
    }
    return value;
  }

  @Override
  public long bytes() {
    long bytes = 0;
    for (PathStep step : steps) {
      bytes += 48 + (step.name() == null ? 0 : step.name().length());
    }
    return bytes;
  }

  @Override
  public void addTo(HashStream64 hash) {
    for (PathStep step : steps) {
      hash.putByteArray(requireNonNullElse(step.name(), Bytes.EMPTY).array()).putInt(step.index());
    }
    hash.putInt(steps.size()).putChar('p');
  }

  /** As DynamoDB's errors spell it. */
  @Override
  public String toString() {
    return JsonText.brief(steps.toString());
  }

  private static @Nullable JsonSlice element(JsonSlice list, int index) {
    JsonCursor cursor = new JsonCursor(list);
    cursor.enter();
    for (int i = 0; cursor.next(); i++) {
      if (i == index) {
        return cursor.value();
      }
      cursor.skip();
    }
    return null;
  }
}

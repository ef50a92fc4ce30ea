package dev.cellar.item;

import static dev.cellar.item.DynamoException.validation;

import com.dynatrace.hash4j.hashing.HashStream64;
import dev.cellar.item.AttributeValue.Num;
import dev.cellar.item.AttributeValue.SetValue;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The actions of an update. Each reads the item as it was before any of them, and an index names an
 * element of the list as it was, so their order does not matter.
 */
public record ItemUpdate(List<Action> actions) {
  /** What an action does. */
  public enum Verb {
    SET,
    REMOVE,
    /** Adds to a number, a set or a list, or sets what is missing. */
    ADD,
    /** Takes members out of a set. */
    DELETE
  }

  /** One action. Only {@code REMOVE} has no operand. */
  public record Action(Verb verb, DocumentPath path, @Nullable Operand operand) {}

  /** Refuses actions whose paths overlap. */
  public static ItemUpdate checked(List<Action> actions) {
    ItemUpdate update = new ItemUpdate(actions);
    PathTree.of(update.paths());
    return update;
  }

  public List<DocumentPath> paths() {
    return actions.stream().map(Action::path).toList();
  }

  /** Whether it may change an attribute. */
  public boolean touches(String attribute) {
    DocumentPath.PathStep first = DocumentPath.PathStep.named(attribute);
    return actions.stream().anyMatch(it -> it.path().steps().getFirst().equals(first));
  }

  /** Whether it makes an item that is absent. One that only takes away does not. */
  public boolean creates() {
    return actions.isEmpty()
        || actions.stream().anyMatch(it -> it.verb() == Verb.SET || it.verb() == Verb.ADD);
  }

  /** The stored item after the update. Throws a {@link DynamoException} if there can be none. */
  public Bytes apply(JsonSlice item, WorkLimit work) {
    @Nullable JsonSlice[] results = new JsonSlice[actions.size()];
    long size = 0;
    for (int i = 0; i < results.length; i++) {
      JsonSlice result = result(actions.get(i), item, work);
      if (result != null) {
        checkLevels(actions.get(i).path(), result, work);
        size += ItemSize.ofValue(result);
      }
      if (size > ItemSize.MAX_BYTES) {
        throw tooLarge();
      }
      results[i] = result;
    }
    Bytes updated = Containers.item(members(PathTree.of(paths()), item, results, work));
    if (!ItemSize.fits(updated)) {
      throw tooLarge();
    }
    return updated;
  }

  public long bytes() {
    return actions.stream()
        .mapToLong(it -> it.path().bytes() + (it.operand() == null ? 0 : it.operand().bytes()))
        .sum();
  }

  /** Stored data depends on it. */
  public void addTo(HashStream64 hash) {
    for (Action action : actions) {
      action.path().addTo(hash);
      if (action.operand() != null) {
        action.operand().addTo(hash);
      }
      hash.putString(action.verb().name());
    }
  }

  /** The value of an operand that must have one, of this type. */
  static JsonSlice require(AttributeType type, @Nullable JsonSlice value) {
    JsonSlice present = require(value);
    if (StoredForm.typeOf(present) != type) {
      throw validation("An operand in the update expression has an incorrect data type");
    }
    return present;
  }

  static DynamoException tooLarge() {
    return validation("Item size to update has exceeded the maximum allowed size");
  }

  private static JsonSlice require(@Nullable JsonSlice value) {
    if (value == null) {
      throw validation(
          "The provided expression refers to an attribute that does not exist in the item");
    }
    return value;
  }

  /** What an action leaves at its path. */
  private static @Nullable JsonSlice result(Action action, JsonSlice item, WorkLimit work) {
    if (action.operand() == null) {
      return null;
    }
    JsonSlice given = require(action.operand().valueIn(item, work));
    JsonSlice old = action.verb() == Verb.SET ? null : action.path().valueIn(item, work);
    if (old == null) {
      return action.verb() == Verb.DELETE ? null : given;
    }
    AttributeType type = StoredForm.typeOf(given);
    if (type == AttributeType.L) {
      return Operand.Computed.appended(old, given, work);
    }
    work.spend(4 * ItemTest.DECODING_COST * (old.length() + given.length()));
    AttributeValue result =
        combined(action.verb(), StoredForm.read(require(type, old)), StoredForm.read(given));
    return result == null ? null : JsonSlice.of(StoredForm.write(result));
  }

  /** Two numbers, or two sets of one type. A set that is left empty goes. */
  private static @Nullable AttributeValue combined(
      Verb verb, AttributeValue old, AttributeValue given) {
    if (old instanceof Num(var number)) {
      return ItemNumbers.checked(number.add(((Num) given).number()));
    }
    SetValue other = (SetValue) given;
    List<AttributeValue> members = new ArrayList<>(((SetValue) old).members());
    if (verb == Verb.ADD) {
      members.addAll(other.members());
    } else {
      members.removeIf(other::contains);
    }
    return members.isEmpty() ? null : SetValue.of(members);
  }

  /** A value that was within the limit can only pass it by being put further down. */
  private static void checkLevels(DocumentPath path, JsonSlice value, WorkLimit work) {
    if (path.nested()) {
      work.spend(ItemTest.DECODING_COST * value.length());
      if (path.steps().size() - 1 + ItemSize.levels(StoredForm.read(value)) > ItemSize.MAX_LEVELS) {
        throw ItemSize.tooDeep();
      }
    }
  }

  private static Map<Bytes, JsonSlice> members(
      PathTree node, JsonSlice map, @Nullable JsonSlice[] results, WorkLimit work) {
    work.spend(ItemTest.DECODING_COST * map.length());
    Map<Bytes, JsonSlice> members = Containers.members(map);
    node.names()
        .forEach((name, branch) ->
            members.compute(name, (_, old) -> changed(branch, old, results, work)));
    return members;
  }

  private static @Nullable JsonSlice changed(
      PathTree node, @Nullable JsonSlice old, @Nullable JsonSlice[] results, WorkLimit work) {
    if (node.leaf()) {
      return results[node.path()];
    }
    if (old == null || !node.fits(old)) {
      throw validation("The document path provided in the update expression is invalid for update");
    }
    if (node.indexes().isEmpty()) {
      return Containers.map(members(node, StoredForm.unwrapped(old), results, work));
    }
    work.spend(ItemTest.DECODING_COST * old.length());
    List<JsonSlice> before = Containers.elements(old);
    List<JsonSlice> after = new ArrayList<>(before.size());
    int next = 0;
    for (Map.Entry<Integer, PathTree> branch : node.indexes().entrySet()) {
      int index = Math.min(branch.getKey(), before.size());
      after.addAll(before.subList(next, index));
      next = Math.min(index + 1, before.size());
      JsonSlice element =
          changed(
              branch.getValue(), index < before.size() ? before.get(index) : null, results, work);
      if (element != null) {
        after.add(element);
      }
    }
    after.addAll(before.subList(next, before.size()));
    return Containers.list(after);
  }
}

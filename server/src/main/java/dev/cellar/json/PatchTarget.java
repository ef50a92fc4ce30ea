package dev.cellar.json;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.JsonSyntax;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The place in a body that a pointer names, found in one pass. Each edit gives a new body that
 * differs only at that place.
 */
final class PatchTarget {
  private static final Bytes COMMA = Bytes.utf8(",");

  private enum Parent {
    MISSING,
    NONE,
    OBJECT,
    ARRAY
  }

  private final Bytes body;
  private final JsonPointer pointer;
  private final WorkLimit work;
  private Parent parent = Parent.MISSING;
  private @Nullable JsonSlice value;

  /** Where the value's member or element starts. */
  private int entryFrom;

  /** What a removal cuts out: the entry, and one comma if it has a neighbour. */
  private int cutFrom;

  private int cutTo;

  /** Where a new last entry of the parent goes. */
  private int tail;

  private int entries;

  PatchTarget(Bytes body, JsonPointer pointer, WorkLimit work) {
    this.body = body;
    this.pointer = pointer;
    this.work = work;
    work.spend(body.length());
    if (pointer.tokens().isEmpty()) {
      parent = Parent.NONE;
      value = JsonSlice.of(body);
    } else {
      search(new JsonCursor(JsonSlice.of(body)), 0);
    }
  }

  static ProblemException failure(String cause) {
    return new ProblemException(ErrorCode.PATCH_FAILED, cause);
  }

  /** Null if there is nothing at this place. */
  @Nullable JsonSlice value() {
    return value;
  }

  JsonSlice existing() {
    if (value == null) {
      throw failure("there is nothing at " + quoted());
    }
    return value;
  }

  /** Null for a member that an existing object lacks. Anything else must exist. */
  @Nullable JsonSlice existingOrNewMember() {
    return parent == Parent.ARRAY ? existing() : value;
  }

  /** Sets a member or the whole body, or inserts an element. */
  Bytes add(JsonSlice added) {
    if (parent == Parent.MISSING) {
      throw failure("there is no object or array to hold " + quoted());
    }
    if (value != null && parent != Parent.ARRAY) {
      return replace(added);
    }
    checkDepth(added, 0);
    if (value != null) {
      return splice(entryFrom, entryFrom, added.bytes(), COMMA);
    }
    String token = pointer.tokens().getLast();
    if (parent == Parent.ARRAY && !token.equals("-") && JsonPointer.index(token) != entries) {
      throw failure(
          "%s needs an index from 0 to %d, or - for the array's end".formatted(quoted(), entries));
    }
    return splice(
        tail,
        tail,
        entries == 0 ? Bytes.EMPTY : COMMA,
        parent == Parent.OBJECT ? pointer.lastAsName() : Bytes.EMPTY,
        added.bytes());
  }

  Bytes replace(JsonSlice added) {
    JsonSlice old = existing();
    checkDepth(added, 0);
    return splice(old.from(), old.to(), added.bytes());
  }

  Bytes remove() {
    existing();
    if (parent == Parent.NONE) {
      throw failure("the whole body cannot be removed; delete the cell instead");
    }
    return splice(cutFrom, cutTo);
  }

  /** Adds a last element to the array at this place. */
  Bytes append(JsonSlice added) {
    JsonSlice array = existing();
    if (array.kind() != SortKeys.Kind.ARRAY) {
      throw failure("the value at " + quoted() + " is not an array");
    }
    checkDepth(added, 1);
    int end = array.to() - 1;
    while (JsonSyntax.isSpace(array.text()[end - 1])) {
      end--;
    }
    return splice(end, end, end == array.from() + 1 ? Bytes.EMPTY : COMMA, added.bytes());
  }

  String quoted() {
    return "'" + JsonText.brief(pointer.text()) + "'";
  }

  /** Consumes the value at the cursor, to which so many tokens have led. */
  private void search(JsonCursor cursor, int level) {
    boolean object = cursor.atObject();
    if (!object && !cursor.atArray()) {
      cursor.skip();
      return;
    }
    String token = pointer.tokens().get(level);
    byte[] name = SortKeys.utf8(token);
    int index = JsonPointer.index(token);
    boolean last = level == pointer.tokens().size() - 1;
    int match = -1;
    int count = 0;
    cursor.enter();
    int end = cursor.offset();
    for (; cursor.next(); count++, end = cursor.offset()) {
      int from = cursor.offset();
      if (last && match >= 0 && count == match + 1) {
        cutFrom = entryFrom;
        cutTo = from;
      }
      if (object ? !passesName(cursor, name) : count != index) {
        cursor.skip();
        continue;
      }
      if (match >= 0) {
        throw failure(MergePatch.ambiguous(token));
      }
      match = count;
      if (last) {
        value = cursor.value();
        entryFrom = from;
        cutFrom = count == 0 ? from : end;
        cutTo = cursor.offset();
      } else {
        search(cursor, level + 1);
      }
    }
    if (last) {
      parent = object ? Parent.OBJECT : Parent.ARRAY;
      tail = end;
      entries = count;
    }
  }

  private boolean passesName(JsonCursor cursor, byte[] wanted) {
    cursor.passName();
    JsonSlice name = cursor.name();
    if (!cursor.nameEscaped()) {
      return Arrays.equals(wanted, 0, wanted.length, name.text(), name.from() + 1, name.to() - 1);
    }
    work.spend(16L * name.length());
    return Arrays.equals(wanted, SortKeys.utf8(name.string()));
  }

  private void checkDepth(JsonSlice added, int below) {
    if (pointer.tokens().size() + below + added.depth() > Limits.MAX_DEPTH) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE,
          "the body would nest deeper than the limit of %d levels".formatted(Limits.MAX_DEPTH));
    }
  }

  private Bytes splice(int from, int to, Bytes... parts) {
    long size = (long) body.length() - (to - from);
    for (Bytes part : parts) {
      size += part.length();
    }
    JsonText.checkSize(size);
    byte[] out = Arrays.copyOf(body.array(), (int) size);
    int at = from;
    for (Bytes part : parts) {
      System.arraycopy(part.array(), 0, out, at, part.length());
      at += part.length();
    }
    System.arraycopy(body.array(), to, out, at, body.length() - to);
    return Bytes.wrap(out);
  }
}

package dev.cellar.model;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemDigest;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.StoredForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What makes a {@link CellOp} follow DynamoDB's rules. The body of a put is the item, and that of
 * an update is the item's key, from which an absent item starts.
 *
 * @param condition an absent item counts as one with no attributes
 * @param indexes those whose key attributes an update may change, and must leave fit for them, or
 *     those that the body does not fit
 * @param returnsOld whether the outcome has the item as it was
 * @param returnsNew whether it has the result of an update
 * @param returnsRefused whether the hint of a failed condition is the item, or empty if it is
 *     absent. For a repeat, it is the position at which the condition failed.
 * @param stamp for the first attempt at a call, a hash of the second in which it was sent, and else
 *     0. Two with different stamps are different calls, even under one id. The ids of the SDK for
 *     Java have 48 random bits, which equal updates of a busy counter would otherwise share.
 */
public record ItemWrite(
    @Nullable Filter condition,
    @Nullable ItemUpdate update,
    List<IndexKeys> indexes,
    boolean returnsOld,
    boolean returnsNew,
    boolean returnsRefused,
    int stamp) {
  public static final int MAX_STAMP = 0xffff;

  private static final Bytes NO_ATTRIBUTES = Bytes.utf8("{}");

  /** The key attributes of an index. */
  public record IndexKeys(String name, KeySchema keys) {
    /** Refuses a stored item if one of the attributes that have been written does not fit. */
    public void check(Bytes item, Predicate<String> written) {
      for (KeyAttribute key : keys.attributes()) {
        AttributeValue value =
            written.test(key.name()) ? StoredForm.attribute(JsonSlice.of(item), key.name()) : null;
        if (value != null) {
          keys.checkIndexValue(name, key, value);
        }
      }
    }

    public boolean fits(Bytes item) {
      try {
        check(item, _ -> true);
        return true;
      } catch (DynamoException _) {
        return false;
      }
    }
  }

  public ItemWrite withStamp(int changed) {
    return new ItemWrite(
        condition, update, indexes, returnsOld, returnsNew, returnsRefused, changed);
  }

  public boolean mayFail() {
    return condition != null || update != null || !indexes.isEmpty();
  }

  /**
   * The part of {@link CellChange#decide} for an item.
   *
   * @param exists whether the cell is live
   * @param old its body, if the operation needs it
   */
  CellChange decide(
      CellOp op, boolean exists, @Nullable Bytes old, Lifetime lifetime, WorkLimit work) {
    if (op.kind() == CellOp.Kind.PUT) {
      try {
        indexes.forEach(index -> index.check(requireNonNull(op.body()), _ -> true));
      } catch (DynamoException e) {
        throw unfit(e);
      }
    }
    if (condition != null
        && !FilterMatcher.matchesOnce(condition, requireNonNullElse(old, NO_ATTRIBUTES), work)) {
      String hint = !returnsRefused ? null : old == null ? "" : old.text();
      throw new Problem(ErrorCode.PRECONDITION_FAILED, "The conditional request failed", hint)
          .exception();
    }
    if (op.kind() == CellOp.Kind.CHECK) {
      return new CellChange.Passed();
    }
    if (op.kind() == CellOp.Kind.DELETE) {
      return exists ? new CellChange.Delete(lifetime) : new CellChange.Unchanged();
    }
    Bytes body = requireNonNull(op.body());
    if (update != null) {
      body = updated(update, requireNonNullElse(old, body), !exists && update.creates(), work);
      if (!exists && !update.creates()) {
        return new CellChange.Unchanged();
      }
    }
    return old != null && ItemDigest.same(old, body)
        ? new CellChange.Unchanged()
        : CellChange.NewBody.checked(op, body, lifetime, work);
  }

  boolean readsBody() {
    return condition != null || returnsOld;
  }

  long bytes() {
    return (condition == null ? 0 : condition.bytes())
        + (update == null ? 0 : update.bytes())
        + 256L * indexes.size();
  }

  /**
   * A retry may meet other indexes, and may ask for other things back. Stored data depends on it.
   */
  long fingerprint(CellOp op) {
    HashStream64 hash = Hashing.xxh3_64().hashStream().putString(op.kind().name());
    hash.putLong(op.body() == null ? 0 : ItemDigest.of(op.body()));
    hash.putLong(condition == null ? 0 : condition.fingerprint());
    if (update != null) {
      update.addTo(hash);
    }
    return hash.getAsLong();
  }

  /** An update that creates the item writes its key too, which an index may have as its own. */
  private Bytes updated(ItemUpdate actions, Bytes old, boolean creating, WorkLimit work) {
    try {
      Bytes item = actions.apply(JsonSlice.of(old), work);
      for (IndexKeys index : indexes) {
        work.spend(item.length());
        index.check(item, name -> creating || actions.touches(name));
      }
      return item;
    } catch (DynamoException e) {
      throw unfit(e);
    }
  }

  /** The text must be valid UTF-8 to pass between nodes, whatever names it quotes. */
  private static ProblemException unfit(DynamoException e) {
    return new ProblemException(ErrorCode.PATCH_FAILED, Bytes.utf8(e.message()).text());
  }
}

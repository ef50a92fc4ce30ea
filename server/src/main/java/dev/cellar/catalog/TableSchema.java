package dev.cellar.catalog;

import dev.cellar.error.ProblemException;
import dev.cellar.item.KeySchema;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What makes a datastore a table of DynamoDB's API, as one of its attachments. Its indexes are not
 * here: each is a datastore that it owns.
 *
 * @param region that of its ARN, which is the one that its creator signed for
 * @param created in microseconds
 * @param stream the latest, or null if it never had one
 * @param ttlAttribute null while items do not expire
 */
public record TableSchema(
    KeySchema keys,
    String region,
    long created,
    Billing billing,
    boolean deletionProtected,
    Map<String, String> tags,
    @Nullable StreamSpec stream,
    @Nullable String ttlAttribute) {
  public static final String ATTACHMENT = "table";

  /** Units of capacity. */
  public record Units(long reads, long writes) {}

  /**
   * What DynamoDB would charge by. It is only kept and shown, and limits nothing.
   *
   * @param units provisioned, or else the most on demand. They go by the name of a global index,
   *     and the table's own by {@link #TABLE}.
   * @param warm the warm throughput by the same names, with 0 for what has never been given
   */
  public record Billing(
      boolean provisioned,
      Map<String, Units> units,
      Map<String, Units> warm,
      boolean infrequentAccess) {
    public static final String TABLE = "";
  }

  /** What a stream's records show of an item. */
  public enum StreamView {
    NEW_IMAGE,
    OLD_IMAGE,
    NEW_AND_OLD_IMAGES,
    KEYS_ONLY
  }

  /**
   * A stream, with its times in microseconds.
   *
   * @param disabled 0 while it is enabled
   * @param before the table's stream before this one, if that could still be read then
   */
  public record StreamSpec(
      StreamView view, long enabled, long disabled, @Nullable StreamSpec before) {
    public StreamSpec(StreamView view, long enabled, long disabled) {
      this(view, enabled, disabled, null);
    }

    /** Whether it is enabled, or was disabled after a time. */
    public boolean lastedBeyond(long time) {
      return disabled == 0 || disabled > time;
    }

    /** It and the earlier ones, without those that were disabled by a time. */
    public @Nullable StreamSpec since(long time) {
      return lastedBeyond(time)
          ? new StreamSpec(view, enabled, disabled, before == null ? null : before.since(time))
          : null;
    }
  }

  public static boolean isTable(DatastoreDescriptor datastore) {
    return datastore.attachments().containsKey(ATTACHMENT);
  }

  public static Optional<TableSchema> of(DatastoreDescriptor datastore) {
    return Optional.ofNullable(datastore.attachments().get(ATTACHMENT))
        .map(it -> WireCodec.decode(it, TableSchema.class));
  }

  /** Refuses to drop a table that is protected from that. */
  public static void checkDroppable(DatastoreDescriptor datastore) {
    if (datastore.madeByUser() && of(datastore).filter(it -> it.deletionProtected).isPresent()) {
      throw ProblemException.refused(
          "Resource cannot be deleted as it is currently protected against deletion. Disable deletion protection first.");
    }
  }

  public Map<String, Bytes> addedTo(Map<String, Bytes> attachments) {
    Map<String, Bytes> result = new HashMap<>(attachments);
    result.put(ATTACHMENT, WireCodec.encode(this));
    return result;
  }

  public TableSchema withBilling(Billing changed) {
    return new TableSchema(
        keys, region, created, changed, deletionProtected, tags, stream, ttlAttribute);
  }

  public TableSchema withDeletionProtection(boolean changed) {
    return new TableSchema(keys, region, created, billing, changed, tags, stream, ttlAttribute);
  }

  public TableSchema withTags(Map<String, String> changed) {
    return new TableSchema(
        keys, region, created, billing, deletionProtected, changed, stream, ttlAttribute);
  }

  public TableSchema withStream(@Nullable StreamSpec changed) {
    return new TableSchema(
        keys, region, created, billing, deletionProtected, tags, changed, ttlAttribute);
  }

  public TableSchema withTtlAttribute(@Nullable String changed) {
    return new TableSchema(
        keys, region, created, billing, deletionProtected, tags, stream, changed);
  }
}

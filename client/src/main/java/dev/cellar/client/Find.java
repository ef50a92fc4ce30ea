package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.internal.Members;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Which cells to find. The cluster uses an index if one fits, and otherwise scans.
 *
 * <pre>{@code
 * Find.where(Where.eq("payment", "cash")).select("fare", "tip").orderBy("fare").descending(true)
 * }</pre>
 */
public final class Find {
  public static final Find ALL = new Find(Members.NONE).pageSize(Limits.MAX_SCAN_PAGE_SIZE);

  private final Members members;

  private Find(Members members) {
    this.members = members;
  }

  public static Find where(Where where) {
    return ALL.with("where", where.toJson());
  }

  /**
   * The column to read, or {@code *} for all. The default is {@code BASE}, or all in a DynamoDB
   * table.
   */
  public Find column(@Nullable String column) {
    return with("column", column);
  }

  /** Reads only the rows that have this shard key. */
  public Find shardKey(@Nullable String shardKey) {
    return with("shardKey", shardKey);
  }

  public Find asOf(@Nullable Instant asOf) {
    return with("asOf", asOf == null ? null : asOf.toString());
  }

  /** A stale read can run on followers, and may miss the latest writes. */
  public Find consistency(Consistency consistency) {
    return with("consistency", consistency.name().toLowerCase(Locale.ROOT));
  }

  /** Cuts each body down to these paths. With none, bodies are whole. */
  public Find select(String... paths) {
    return with("select", paths.length == 0 ? null : List.of(paths));
  }

  /** Unless an index gives this order, each page takes a scan. */
  public Find orderBy(@Nullable String path) {
    return with("orderBy", path);
  }

  public Find descending(boolean descending) {
    return with("descending", descending ? true : null);
  }

  /** The most cells in a page. If you want only the first few, ask for that many. */
  public Find pageSize(int pageSize) {
    return with("limit", pageSize);
  }

  /** With progress, a node answers a long search with empty pages, in place of a long silence. */
  Json toJson(@Nullable String after) {
    return members.with("progress", true).with("after", after).toJson();
  }

  Json toExplain() {
    return members.with("explain", true).toJson();
  }

  private Find with(String name, @Nullable Object value) {
    return new Find(members.with(name, value));
  }
}

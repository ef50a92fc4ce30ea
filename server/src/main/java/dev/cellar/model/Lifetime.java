package dev.cellar.model;

import java.util.Optional;

/**
 * When a new version expires, and who chose that.
 *
 * @param expires microseconds since the epoch, or 0 for never
 */
public record Lifetime(long expires, Source source) {
  public static final Lifetime ENDLESS = new Lifetime(0, Source.UNRECORDED);

  /** Who chose a lifetime. The ordinals are stored. */
  public enum Source {
    /** The version never expires, or format 1 wrote it. */
    UNRECORDED,
    DATASTORE,
    WRITE,
    /** The version is the tombstone of an erasure. */
    ERASURE,
    /** The version is the tombstone of an item whose own attribute said that its time was up. */
    ITEM_TTL;

    private static final Source[] ALL = values();

    public static Source ofCode(int code) {
      return ALL[code];
    }

    @SuppressWarnings("EnumOrdinal") // LifetimeTest pins them.
    public byte code() {
      return (byte) ordinal();
    }
  }

  /**
   * The lifetime of a version written at {@code time}. The write's own ttl comes first. A patch
   * then keeps the expiry that a write gave the cell. Otherwise the datastore's ttl starts afresh,
   * and if there is none, a patch keeps whatever expiry the cell had.
   *
   * @param patched the live version that a patch changes; empty for other writes
   */
  public static Lifetime of(
      long time, long writeTtl, long datastoreTtl, Optional<CellVersion> patched) {
    if (writeTtl != 0) {
      return new Lifetime(time + writeTtl, Source.WRITE);
    }
    Optional<Lifetime> before =
        patched
            .filter(cell -> cell.expires() != 0)
            .map(cell -> new Lifetime(cell.expires(), sourceOf(cell, datastoreTtl)));
    return before
        .filter(kept -> kept.source == Source.WRITE || datastoreTtl == 0)
        .orElse(datastoreTtl == 0 ? ENDLESS : new Lifetime(time + datastoreTtl, Source.DATASTORE));
  }

  private static Source sourceOf(CellVersion cell, long datastoreTtl) {
    if (cell.lifetimeSource() != Source.UNRECORDED) {
      return cell.lifetimeSource();
    }
    return cell.expires() - cell.position() == datastoreTtl ? Source.DATASTORE : Source.WRITE;
  }
}

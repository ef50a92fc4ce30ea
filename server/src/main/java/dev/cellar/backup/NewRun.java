package dev.cellar.backup;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One attempt at the run that follows the last. No other attempt's files have the same names. */
final class NewRun {
  private static final SecureRandom RANDOM = new SecureRandom();

  private final BackupStore store;
  private final @Nullable Manifest last;
  private final boolean base;
  private final String tag = HexFormat.of().toHexDigits(RANDOM.nextLong()) + "-";
  private final AtomicLong files = new AtomicLong();

  /** A {@code base} copies everything. */
  NewRun(BackupStore store, @Nullable Manifest last, boolean base) {
    this.store = store;
    this.last = last;
    this.base = base;
  }

  Optional<Manifest> last() {
    return Optional.ofNullable(last);
  }

  boolean isBase() {
    return base;
  }

  long lastCut() {
    return last == null ? 0 : last.cut();
  }

  /** The oldest run that is kept as this one begins. */
  int oldest() {
    return last == null ? 1 : last.oldest();
  }

  String folder() {
    return BackupFolder.nameOf(number());
  }

  boolean wrote(String file) {
    return file.startsWith(tag);
  }

  /** {@code kind} is part of its name. */
  CellFile.Writer newFile(String kind) {
    return new CellFile.Writer(
        store, folder() + "/" + tag + files.incrementAndGet() + "." + kind + ".gz");
  }

  Manifest manifest(BackupCall.Inventory inventory, long cut, List<Manifest.Saved> saved) {
    return new Manifest(
        number(),
        inventory.cluster(),
        lastCut(),
        cut,
        inventory.recovered(),
        inventory.session(),
        base || last == null ? number() : last.base(),
        oldest(),
        last == null ? 0 : last.keptSince(),
        saved);
  }

  private int number() {
    return last == null ? 1 : last.number() + 1;
  }
}

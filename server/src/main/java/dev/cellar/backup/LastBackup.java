package dev.cellar.backup;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.catalog.Catalog;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import org.jspecify.annotations.Nullable;

/** The cut of the cluster's last good backup, wherever that went, as the catalog keeps it. */
public final class LastBackup {
  private static final String ATTACHMENT = "last-backup";

  private LastBackup() {}

  /** Null if the cluster has had no backup. */
  public static ClusterReport.@Nullable Backup describe(Catalog catalog, long now) {
    long cut = cutIn(catalog);
    return cut == 0
        ? null
        : new ClusterReport.Backup(Times.format(cut), Math.max(0, now - cut) / 1_000_000);
  }

  /** A cut from the future would hide that backups have stopped, so it counts only up to now. */
  static Catalog record(Catalog catalog, BackupCall.RecordBackup call, long now) {
    SessionEdits.requireOpen(catalog, call.session());
    long known = cutIn(catalog);
    return call.cut() <= known && known <= now
        ? catalog
        : catalog.edit().attach(ATTACHMENT, Bytes.ofLong(Math.min(call.cut(), now))).done();
  }

  private static long cutIn(Catalog catalog) {
    Bytes stored = catalog.attachments().get(ATTACHMENT);
    return stored == null ? 0 : stored.leadingLong();
  }
}

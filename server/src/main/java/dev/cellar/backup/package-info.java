/**
 * Backup and restore. {@code Backup} and {@code Restore} run in the command, beside the files, and
 * reach the cluster through {@code BackupCall}s.
 *
 * <p>Invariants: a run counts only once all of it is durable, and never changes afterwards. It is
 * deleted only once a later manifest says that it is no longer kept. A restore fills hidden
 * datastores and reveals them together. It leaves out every row whose erasure the folder knows of.
 */
@NullMarked
package dev.cellar.backup;

import org.jspecify.annotations.NullMarked;

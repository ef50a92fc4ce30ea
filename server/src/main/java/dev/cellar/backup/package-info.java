/**
 * Backup and restore. {@link dev.cellar.backup.Backup} and {@link dev.cellar.backup.Restore} run in
 * the command, beside the files, and reach the cluster through {@link dev.cellar.backup.Call}s.
 */
@NullMarked
package dev.cellar.backup;

import org.jspecify.annotations.NullMarked;

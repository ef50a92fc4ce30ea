/** Reads the records that release 0.1.0 encoded: in a node's storage, in cursors and in backups. */
@NullMarked
package dev.cellar.format1;

import org.jspecify.annotations.NullMarked;

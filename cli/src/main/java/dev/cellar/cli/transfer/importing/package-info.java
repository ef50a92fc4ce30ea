/** {@code cellar import}: checks a whole file first, then streams it into a datastore. */
@NullMarked
package dev.cellar.cli.transfer.importing;

import org.jspecify.annotations.NullMarked;

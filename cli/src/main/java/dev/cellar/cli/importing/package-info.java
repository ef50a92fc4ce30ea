/** {@code cellar import}: checks a whole file first, then streams it into a datastore. */
@NullMarked
package dev.cellar.cli.importing;

import org.jspecify.annotations.NullMarked;

/** The commands that export, back up and restore data. */
@NullMarked
package dev.cellar.cli.transfer;

import org.jspecify.annotations.NullMarked;

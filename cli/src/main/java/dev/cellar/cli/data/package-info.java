/** The commands for datastores, cells and indexes. */
@NullMarked
package dev.cellar.cli.data;

import org.jspecify.annotations.NullMarked;

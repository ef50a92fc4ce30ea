/** The commands that back a cluster up and restore it. */
@NullMarked
package dev.cellar.cli.backup;

import org.jspecify.annotations.NullMarked;

/** Nodes for users' tests, which leave nothing behind. */
@NullMarked
package dev.cellar.cli.temporary;

import org.jspecify.annotations.NullMarked;

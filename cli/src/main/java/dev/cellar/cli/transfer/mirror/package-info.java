/** {@code cellar mirror}: keeps datastores equal to the tables of a live MySQL, or the reverse. */
@NullMarked
package dev.cellar.cli.transfer.mirror;

import org.jspecify.annotations.NullMarked;

/**
 * A shard's side of unique indexes: it lets a cell gain a value only with a ticket, and revokes
 * tickets. The package {@code unique} has the protocol.
 */
@NullMarked
package dev.cellar.shard.claims;

import org.jspecify.annotations.NullMarked;

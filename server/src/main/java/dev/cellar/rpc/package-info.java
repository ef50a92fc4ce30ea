/** Typed calls between nodes, their encoding, and when a failed call is made again. */
@NullMarked
package dev.cellar.rpc;

import org.jspecify.annotations.NullMarked;

/**
 * Feature levels, which let two versions of Cellar share a cluster.
 *
 * <p>Decoding is strict, so a node refuses a field, a type or an enum value that it does not know.
 * Each such addition is therefore a {@code Feature} with a level, and nothing stores or sends it
 * until the catalog has that level. The level rises only when every member's {@code Build} supports
 * it, and never falls. So whatever a node is sent, it understands, even if its own copy of the
 * catalog is behind. The package {@code upgrade} raises the level and keeps other builds out.
 */
@NullMarked
package dev.cellar.level;

import org.jspecify.annotations.NullMarked;

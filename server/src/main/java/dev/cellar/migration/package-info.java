/**
 * Turns what release 0.1.0 stored, which is format 1, into the present format. It works on trees,
 * bytes and SQL under format 1's own names, so renaming a class elsewhere does not break it.
 *
 * <p>To amend it: a change to a record goes in {@link dev.cellar.format1.Format1}, one to a table
 * in {@code TableMigration}, and one to the layout of a shard's entries in {@code EntryMigration}.
 * Every step must be safe to repeat. Replicas migrate apart and at different applied indexes, so a
 * value's conversion may depend on nothing but that value.
 */
@NullMarked
package dev.cellar.migration;

import org.jspecify.annotations.NullMarked;

/** A node's database: its connections and dialects, and the SQL of a shard's tables. */
@NullMarked
package dev.cellar.sql;

import org.jspecify.annotations.NullMarked;

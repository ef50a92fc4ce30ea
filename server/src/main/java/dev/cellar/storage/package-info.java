/** A node's database: its tables, and every SQL statement that Cellar runs on them. */
@NullMarked
package dev.cellar.storage;

import org.jspecify.annotations.NullMarked;

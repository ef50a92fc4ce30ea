/**
 * What the cluster is meant to look like, kept in a Raft group of its own. Times are microseconds.
 */
@NullMarked
package dev.cellar.catalog;

import org.jspecify.annotations.NullMarked;

/**
 * The operator's API. {@code plan} decides what the cluster does next, {@code control} carries that
 * out on the catalog's leader, and {@code agent} is every node's part.
 */
@NullMarked
package dev.cellar.cluster;

import org.jspecify.annotations.NullMarked;

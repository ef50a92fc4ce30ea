/** Creates, changes, lists and drops datastores. */
@NullMarked
package dev.cellar.datastore;

import org.jspecify.annotations.NullMarked;

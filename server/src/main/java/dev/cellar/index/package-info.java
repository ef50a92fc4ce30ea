/** Global secondary indexes: datastores of entries, fed from the changes of a base datastore. */
@NullMarked
package dev.cellar.index;

import org.jspecify.annotations.NullMarked;

/** Gets a request to the shard that can answer it, through elections, fences and old maps. */
@NullMarked
package dev.cellar.routing;

import org.jspecify.annotations.NullMarked;

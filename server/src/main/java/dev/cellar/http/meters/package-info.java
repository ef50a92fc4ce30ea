/** Counts and times the requests that this node serves. */
@NullMarked
package dev.cellar.http.meters;

import org.jspecify.annotations.NullMarked;

/** Which nodes hold a leaderless partition, and the clock that stamps its versions. */
@NullMarked
package dev.cellar.leaderless.ring;

import org.jspecify.annotations.NullMarked;

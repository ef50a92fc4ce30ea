/**
 * Rolling upgrades: raising the cluster's feature level, and keeping out the builds that cannot
 * follow it. The package {@code level} says what a level is. Start at {@code LevelChange}.
 *
 * <p>Only an operator raises the level, because that ends the chance to roll back. A build that
 * does not support the level is stopped at three points: by {@code StartupCheck} before it writes
 * anything, by the catalog's leader when it asks to join, and by the answer to a heartbeat if it
 * was out of reach until then.
 */
@NullMarked
package dev.cellar.upgrade;

import org.jspecify.annotations.NullMarked;

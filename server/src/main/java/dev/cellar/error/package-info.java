/**
 * The errors that users and other nodes see, and the rule that doubt about a write is never lost.
 */
@NullMarked
package dev.cellar.error;

import org.jspecify.annotations.NullMarked;

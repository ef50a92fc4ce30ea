/** The {@code cellar} command. The everyday commands use no server class, so they start quickly. */
@NullMarked
package dev.cellar.cli;

import org.jspecify.annotations.NullMarked;

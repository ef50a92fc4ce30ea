/**
 * A real Cellar for your tests. Start with {@link dev.cellar.junit.CellarExtension}, or without
 * JUnit with {@link dev.cellar.junit.TemporaryCellar}.
 */
@NullMarked
package dev.cellar.junit;

import org.jspecify.annotations.NullMarked;

/**
 * Reads DynamoDB's expressions, its legacy parameters and its PartiQL into the same trees: {@link
 * dev.cellar.filter.Filter}, {@link dev.cellar.item.ItemUpdate} and {@link
 * dev.cellar.item.ItemProjection}. Start at {@link dev.cellar.expression.Expressions}.
 *
 * <p>A text is parsed once, by the grammar {@code Dynamo.g4}, and each request binds its own names
 * and values to the parse.
 */
@NullMarked
package dev.cellar.expression;

import org.jspecify.annotations.NullMarked;

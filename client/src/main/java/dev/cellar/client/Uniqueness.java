package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether an index was created as unique, and what its build found.
 *
 * @param failure why it enforces nothing, if its state is {@code failed}
 * @param duplicates for some values that a build found in several cells, the rows of those
 */
public record Uniqueness(
    boolean unique, @Nullable String failure, @Nullable List<List<String>> duplicates) {}

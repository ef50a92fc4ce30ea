package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of a list. It may be empty though more follows.
 *
 * @param next what fetches the following page; null at the end
 */
public record Page<T>(List<T> items, @Nullable String next) {}

package dev.cellar.client;

import java.util.List;

/**
 * What one page of a comparison of an index with its datastore found.
 *
 * @param missing the rows that lack an entry, and that queries therefore miss
 * @param stray the rows with an entry too many, which costs time and is never returned
 */
public record IndexCheck(int cells, int entries, List<String> missing, List<String> stray) {}

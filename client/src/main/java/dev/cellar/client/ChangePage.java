package dev.cellar.client;

import java.util.List;

/**
 * A page of the change feed.
 *
 * @param cursor where to go on, even if the page is empty
 * @param caughtUp whether no partition had more
 */
public record ChangePage(List<Change> changes, String cursor, boolean caughtUp) {}

package dev.cellar.client;

/**
 * An acknowledged write.
 *
 * @param repeated whether this version was stored already, by an earlier attempt or call
 */
public record Written(long version, long position, boolean repeated) {}

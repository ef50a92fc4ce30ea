package dev.cellar.catalog;

/**
 * A Raft group that holds partitions. Its nodes that are not voters are its standbys.
 *
 * @param draining it gives its partitions away and is then dissolved
 */
public record Shard(String id, Voters voters, boolean draining) {}

package dev.cellar.backup;

import java.util.List;

/**
 * What a backup added to its folder, or a restore took from it.
 *
 * @param run the number of the last run involved
 * @param time what it is complete up to
 * @param datastores the names of the datastores and queues
 * @param bytes on disk
 */
public record BackupSummary(
    int run, String time, List<String> datastores, long versions, long bytes) {}

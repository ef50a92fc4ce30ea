package dev.cellar.api.admin;

import org.jspecify.annotations.Nullable;

/**
 * What operators have asked of a node. {@code maintenanceUntil} is null if it has no maintenance.
 */
public record NodeAdminState(String id, boolean draining, @Nullable String maintenanceUntil) {}

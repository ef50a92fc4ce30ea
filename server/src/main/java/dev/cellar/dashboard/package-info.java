/** Serves the dashboard, whose files are this package's resources. */
@NullMarked
package dev.cellar.dashboard;

import org.jspecify.annotations.NullMarked;

/** What a node measures, for Prometheus and for the dashboard. */
@NullMarked
package dev.cellar.metrics;

import org.jspecify.annotations.NullMarked;

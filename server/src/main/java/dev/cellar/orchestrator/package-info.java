/** Repairs, grows and balances the cluster: a pure planner, and a thin executor around it. */
@NullMarked
package dev.cellar.orchestrator;

import org.jspecify.annotations.NullMarked;

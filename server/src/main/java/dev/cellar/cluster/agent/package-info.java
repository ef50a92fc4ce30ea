/** What every node does for the orchestrator: heartbeats, changes of voters, and recovery. */
@NullMarked
package dev.cellar.cluster.agent;

import org.jspecify.annotations.NullMarked;

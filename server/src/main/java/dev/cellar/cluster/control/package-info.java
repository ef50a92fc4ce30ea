/**
 * The orchestrator, on the catalog's leader: it hears heartbeats, records the planner's steps, and
 * carries them out. Every job starts from the catalog alone and can be repeated.
 */
@NullMarked
package dev.cellar.cluster.control;

import org.jspecify.annotations.NullMarked;

/**
 * Who did what: the events of commands. Read {@link dev.cellar.audit.AuditTrail} first.
 *
 * <p>An event is on disk before its action begins. Events go through no Raft group, because an
 * erasure must work while the catalog has no leader, and a recovery while a shard has none. They
 * need no agreement either: an event changes only once, when it gains its outcome, so copies
 * converge by union.
 */
@NullMarked
package dev.cellar.audit;

import org.jspecify.annotations.NullMarked;

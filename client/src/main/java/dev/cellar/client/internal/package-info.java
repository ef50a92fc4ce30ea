/**
 * What the client's engine and its transport share: failures, threads and the reading of replies.
 * Nothing in this package or below it is part of the client's interface, and any of it may change.
 */
@NullMarked
package dev.cellar.client.internal;

import org.jspecify.annotations.NullMarked;

/**
 * What the client and the server must agree on: error codes, limits, what counts as JSON, how
 * amounts are spelled and how rows are placed. This package is no part of the client's public
 * interface; {@link dev.cellar.api.admin} is.
 */
@NullMarked
package dev.cellar.api;

import org.jspecify.annotations.NullMarked;

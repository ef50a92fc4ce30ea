/**
 * The replies of the HTTP API's admin calls, as {@code CellarClient.admin()} returns them. Times
 * are RFC 3339 text. Later releases may add components, so read these records by their accessors.
 */
@NullMarked
package dev.cellar.api.admin;

import org.jspecify.annotations.NullMarked;

/** The cluster's certificates, its API tokens, and what a caller may do. */
@NullMarked
package dev.cellar.auth;

import org.jspecify.annotations.NullMarked;

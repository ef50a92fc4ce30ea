/** The cluster's credentials, API tokens, and what a caller may do. */
@NullMarked
package dev.cellar.security;

import org.jspecify.annotations.NullMarked;

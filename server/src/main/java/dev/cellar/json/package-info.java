/** Checks, slices, patches and orders JSON. Bodies keep their exact bytes throughout. */
@NullMarked
package dev.cellar.json;

import org.jspecify.annotations.NullMarked;

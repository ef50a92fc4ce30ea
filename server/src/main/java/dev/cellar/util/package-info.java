/** Bytes, units, files, threads and waiting. Nothing here knows of cells or clusters. */
@NullMarked
package dev.cellar.util;

import org.jspecify.annotations.NullMarked;

/** {@code cellar demo}: a cluster inside one process, and a tour of it. */
@NullMarked
package dev.cellar.cli.demo;

import org.jspecify.annotations.NullMarked;

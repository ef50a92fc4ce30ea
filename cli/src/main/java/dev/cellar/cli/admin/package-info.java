/** The commands that run a node and operate a cluster. */
@NullMarked
package dev.cellar.cli.admin;

import org.jspecify.annotations.NullMarked;

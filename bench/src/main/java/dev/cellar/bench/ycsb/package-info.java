/** YCSB on Cellar and on its peers. */
@NullMarked
package dev.cellar.bench.ycsb;

import org.jspecify.annotations.NullMarked;

/** Plain HTTP, on Cellar and on etcd. */
@NullMarked
package dev.cellar.bench.http;

import org.jspecify.annotations.NullMarked;

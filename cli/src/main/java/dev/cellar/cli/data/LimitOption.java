package dev.cellar.cli.data;

import dev.cellar.cli.CommandException;
import dev.cellar.client.Cell;
import dev.cellar.client.Pages;
import dev.cellar.client.ScanOptions;
import java.util.Iterator;
import java.util.function.Function;
import java.util.function.IntFunction;
import picocli.CommandLine.Option;

/** The option that cuts a listing short. */
final class LimitOption {
  @Option(names = "--limit", paramLabel = "N", description = "Print at most N cells. Default: all.")
  long most = Long.MAX_VALUE;

  Iterator<Cell> apply(ScanOptions options, Function<ScanOptions, Pages<Cell>> list) {
    return apply(pageSize -> list.apply(options.pageSize(pageSize)));
  }

  /** {@code list} is given the page size. */
  Iterator<Cell> apply(IntFunction<Pages<Cell>> list) {
    if (most < 1) {
      throw new CommandException("--limit must be at least 1");
    }
    return list.apply((int) Math.min(most, ScanOptions.MAX_SCAN_PAGE_SIZE)).stream()
        .limit(most)
        .iterator();
  }
}

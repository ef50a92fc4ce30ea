package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.ScanOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Numbered rows of one size whose bodies name them, so that a mix-up shows. */
public record Filler(int rows, int bodyBytes, IntFunction<String> rowOf) {
  public static final String COLUMN = "filler";

  public void write(Datastore datastore) {
    int batch = Math.clamp((1 << 20) / bodyBytes, 1, 1000);
    for (int from = 0; from < rows; from += batch) {
      List<Operation> puts =
          IntStream.range(from, Math.min(rows, from + batch))
              .mapToObj(i -> Operation.put(rowOf.apply(i), COLUMN, body(rowOf.apply(i))))
              .toList();
      assertThat(datastore.batch(puts)).allMatch(result -> result.error().isEmpty());
    }
  }

  /** Scans, checks each body and that each row came once, and returns the rows as they came. */
  public List<String> verify(Datastore datastore) {
    List<String> seen = new ArrayList<>();
    for (Cell cell : datastore.scan(ScanOptions.ALL.pageSize(Math.clamp(rows / 20, 50, 1000)))) {
      if (cell.column().equals(COLUMN)) {
        assertThat(cell.body().equals(body(cell.row()))).as("the body of %s", cell.row()).isTrue();
        seen.add(cell.row());
      }
    }
    assertThat(seen.stream().sorted().toList())
        .isEqualTo(IntStream.range(0, rows).mapToObj(rowOf).sorted().toList());
    return seen;
  }

  private Json body(String row) {
    return Json.parse('"' + row + "x".repeat(Math.max(0, bodyBytes - row.length() - 2)) + '"');
  }
}

package dev.cellar.bench.operations;

import static dev.cellar.bench.rig.Checks.check;
import static dev.cellar.bench.rig.Trips.COLUMN;
import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.bench.rig.CellarRig;
import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Query;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.ScanOptions;
import dev.cellar.client.WriteOptions;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Reads that should take no longer as what they must skip grows. Each fills a datastore and returns
 * its read.
 */
enum GrowingRead {
  AS_OF("An early asOf, by versions of the cell") {
    @Override
    Runnable prepare(Datastore cells, int size) {
      ReadOptions early =
          ReadOptions.LATEST.asOf(writeHistory(cells, size, WriteOptions.NONE).time());
      return () -> check(body(0), cells.get(ROW, COLUMN, early).orElseThrow().body());
    }
  },
  VERSION("Version 1 under a ttl, by versions of the cell") {
    @Override
    Runnable prepare(Datastore cells, int size) {
      writeHistory(cells, size, WriteOptions.NONE.ttl("1d"));
      return () ->
          check(
              body(0), cells.get(ROW, COLUMN, ReadOptions.LATEST.version(1)).orElseThrow().body());
    }
  },
  QUERY("A query for a value, by its cells that were just deleted") {
    @Override
    Runnable prepare(Datastore cells, int size) {
      Index index = cells.index("by-n");
      index.create(IndexOptions.on(COLUMN, "n"));
      eventually().until(() -> index.describe().ready());
      CellarRig.write(cells, size, number -> Operation.put(ROW + number, COLUMN, body(0)));
      GrowingCosts.awaitIndexed(index, "n");
      CellarRig.write(cells, size - 1, number -> Operation.delete(ROW + number, COLUMN));
      GrowingCosts.awaitIndexed(index, "n");
      return () ->
          check(
              List.of(ROW + (size - 1)),
              index.query(Query.where("n", 0)).stream().map(Cell::row).toList());
    }
  },
  SCAN("The first 100 cells of a scan, by cells of which 99% are deleted") {
    @Override
    Runnable prepare(Datastore cells, int size) {
      int wanted = Math.min(100, size / 100);
      CellarRig.write(cells, size, number -> Operation.put(ROW + number, COLUMN, body(number)));
      int[] deleted = IntStream.range(0, size).filter(number -> number % 100 != 0).toArray();
      CellarRig.write(cells, deleted.length, at -> Operation.delete(ROW + deleted[at], COLUMN));
      return () ->
          check(
              wanted,
              cells.scan(ScanOptions.ALL.pageSize(wanted)).stream()
                  .limit(wanted)
                  .filter(cell -> cell.row().equals(ROW + 0) || cell.row().endsWith("00"))
                  .count(),
              "live cells");
    }
  };

  private static final String ROW = "row-";

  private final String title;

  GrowingRead(String title) {
    this.title = title;
  }

  String title() {
    return title;
  }

  abstract Runnable prepare(Datastore cells, int size);

  /** Returns the first version. */
  private static Cell writeHistory(Datastore cells, int versions, WriteOptions options) {
    cells.put(ROW, COLUMN, body(0), options);
    Cell first = cells.get(ROW, COLUMN).orElseThrow();
    CellarRig.write(
        cells, versions - 1, number -> Operation.put(ROW, COLUMN, body(number + 1), options));
    return first;
  }

  private static Json body(int number) {
    return Json.from(Map.of("n", number));
  }
}

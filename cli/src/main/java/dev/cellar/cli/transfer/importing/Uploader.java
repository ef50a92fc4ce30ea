package dev.cellar.cli.transfer.importing;

import dev.cellar.client.OutcomeUnknownException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/** Gathers cells into batches and keeps a few in flight. Verdicts come on the caller's thread. */
final class Uploader {
  private static final int BATCH_CELLS = 1000;
  private static final int BATCH_BYTES = 1 << 20;
  private static final int BATCHES_IN_FLIGHT = 4;

  private final BatchStore store;
  private final Consumer<Verdict> verdicts;
  private final Queue<CompletableFuture<List<Verdict>>> inFlight = new ArrayDeque<>();
  private List<ParsedRecord.Good> batch = new ArrayList<>();
  private int bytes;

  Uploader(BatchStore store, Consumer<Verdict> verdicts) {
    this.store = store;
    this.verdicts = verdicts;
  }

  void add(ParsedRecord.Good cell) {
    batch.add(cell);
    bytes += cell.body().size();
    if (batch.size() == BATCH_CELLS || bytes >= BATCH_BYTES) {
      send();
    }
  }

  void finish() {
    send();
    awaitUntil(0);
  }

  private void send() {
    awaitUntil(BATCHES_IN_FLIGHT - 1);
    List<ParsedRecord.Good> cells = batch;
    inFlight.add(
        CompletableFuture.supplyAsync(() -> store.store(cells), Thread::startVirtualThread));
    batch = new ArrayList<>();
    bytes = 0;
  }

  /**
   * After a failure it waits for every batch, so that none is cut off and left out of the count.
   */
  private void awaitUntil(int left) {
    CompletionException worst = null;
    while (inFlight.size() > (worst == null ? left : 0)) {
      try {
        inFlight.remove().join().forEach(verdicts);
      } catch (CompletionException e) {
        worst = worst == null || e.getCause() instanceof OutcomeUnknownException ? e : worst;
      }
    }
    if (worst != null) {
      throw worst;
    }
  }
}

package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.Json;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.OverloadedException;
import dev.cellar.client.PreconditionFailedException;
import dev.cellar.client.UnavailableException;
import dev.cellar.client.Written;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The history of one exercise: kept for the checks, and written to a file for people. */
final class Journal implements AutoCloseable {
  private static final Set<String> ORDINARY_REFUSALS =
      Set.of("precondition-failed", "cell-not-found", "lease-lost", "transaction-conflict");

  /** One fault at full load could otherwise fill the heap with its violations. */
  private static final int MOST_REPORTS = 1_000;

  private final PrintWriter file;
  private final Queue<ClientCall> calls = new ConcurrentLinkedQueue<>();
  private final Queue<Violation> reports = new ArrayBlockingQueue<>(MOST_REPORTS);

  /** A write that is about to be sent. */
  record Intent(String cell, Kind kind, @Nullable String value, long expected) {
    static Intent put(String cell, Json body) {
      return new Intent(cell, Kind.PUT, body.text(), 0);
    }

    static Intent compareAndSet(String cell, Json body, long expected) {
      return new Intent(cell, Kind.COMPARE_AND_SET, body.text(), expected);
    }

    static Intent delete(String cell) {
      return new Intent(cell, Kind.DELETE, null, 0);
    }
  }

  Journal(Path path) {
    try {
      file = new PrintWriter(Files.newBufferedWriter(path));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    note("%.4f is %s".formatted(System.nanoTime() / 1e9, Instant.now()));
  }

  /** Makes a write and records how it ended. */
  Optional<Written> write(Intent intent, Supplier<Written> send) {
    return writeTogether(List.of(intent), () -> List.of(send.get())).stream().findAny();
  }

  /** The same for an atomic batch. Gives nothing unless it was acknowledged. */
  List<Written> writeTogether(List<Intent> intents, Supplier<List<Written>> send) {
    long start = System.nanoTime();
    List<Written> written = List.of();
    Ending ending = Ending.OK;
    try {
      written = send.get();
    } catch (RuntimeException e) {
      failure(e);
      ending = endingOf(e, intents.size() == 1);
    }
    for (int i = 0; i < intents.size(); i++) {
      wrote(start, intents.get(i), ending, written.isEmpty() ? 0 : written.get(i).version());
    }
    return written;
  }

  /** Records a write that has just ended. */
  void wrote(long start, Intent it, Ending ending, long version) {
    add(
        new ClientCall(
            it.cell, it.kind, it.value, it.expected, start, System.nanoTime(), ending, version));
  }

  /** Records what a read that has just ended found. */
  void read(long start, Version seen) {
    add(
        new ClientCall(
            seen.cell(),
            Kind.GET,
            seen.value(),
            0,
            start,
            System.nanoTime(),
            Ending.OK,
            seen.number()));
  }

  void read(long start, String cell, Optional<Cell> seen) {
    read(start, seen.map(Versions::of).orElse(new Version(cell, 0, null)));
  }

  /** Faults may make Cellar unavailable. They excuse no other error. */
  void failure(Throwable e) {
    noteNow(e);
    if (!(e instanceof UnavailableException
        || e instanceof OverloadedException
        || e instanceof OutcomeUnknownException
        || SdkClients.excused(e)
        || (e instanceof CellarException refusal && ORDINARY_REFUSALS.contains(refusal.code())))) {
      e.printStackTrace(file);
      report(List.of(Violation.of(Check.ERRORS, "%s", e)));
    }
  }

  /** Keeps what a check found while the clients were at work. */
  void report(List<Violation> found) {
    found.stream().filter(reports::offer).forEach(this::noteNow);
  }

  void noteNow(Object event) {
    note("%.4f %s".formatted(System.nanoTime() / 1e9, event));
  }

  void note(Object line) {
    file.println(line);
  }

  List<ClientCall> calls() {
    return List.copyOf(calls);
  }

  long count(Predicate<ClientCall> test) {
    return calls.stream().filter(test).count();
  }

  List<Violation> reports() {
    return List.copyOf(reports);
  }

  @Override
  public void close() {
    file.close();
  }

  /** The refusal of a batch says nothing about the cells whose conditions held. */
  static Ending endingOf(RuntimeException e, boolean alone) {
    return switch (e) {
      case OutcomeUnknownException _ -> Ending.UNKNOWN;
      case PreconditionFailedException _ when alone -> Ending.REFUSED;
      case CellarException _ -> Ending.FAILED;
      default -> Ending.UNKNOWN;
    };
  }

  private void add(ClientCall call) {
    calls.add(call);
    note(call);
  }
}

package dev.cellar.drill;

import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks leaderless cells with R + W > N and 2W > N. Their versions are stamps. */
final class Quorums {
  private Quorums() {}

  /** Quadratic in the calls of one cell, of which there are few. */
  static List<Violation> check(List<ClientCall> calls) {
    List<Violation> found = new ArrayList<>();
    for (List<ClientCall> ofCell : ClientCall.byCell(calls).values()) {
      for (ClientCall call : ofCell.stream().filter(it -> it.ending() == Ending.OK).toList()) {
        ClientCall floor =
            ofCell.stream()
                .filter(it -> it.acknowledged() && it.end() < call.start())
                .max(Comparator.comparingLong(ClientCall::version))
                .orElse(null);
        boolean sound =
            call.writes()
                ? floor == null || call.version() > floor.version()
                : call.value() == null
                    ? mayBeAbsent(call, floor, ofCell)
                    : mayBePresent(call, floor, ofCell);
        if (!sound) {
          found.add(
              Violation.of(
                  Check.QUORUM,
                  "%s, after %s",
                  call,
                  floor == null ? "no acknowledged write" : floor));
        }
      }
    }
    return found;
  }

  private static boolean mayBeAbsent(
      ClientCall read, @Nullable ClientCall floor, List<ClientCall> calls) {
    return floor == null
        || sources(read, calls).anyMatch(it -> it.kind() == Kind.DELETE && notReplaced(it, floor));
  }

  private static boolean mayBePresent(
      ClientCall read, @Nullable ClientCall floor, List<ClientCall> calls) {
    return (floor == null || read.version() >= floor.version())
        && sources(read, calls)
            .anyMatch(
                it -> read.value().equals(it.value()) && (floor == null || notReplaced(it, floor)));
  }

  private static Stream<ClientCall> sources(ClientCall read, List<ClientCall> calls) {
    return calls.stream().filter(it -> it.mayHaveWritten() && it.start() < read.end());
  }

  /** Not judged by stamps, since another attempt of the same write may have had a higher one. */
  private static boolean notReplaced(ClientCall write, ClientCall floor) {
    return !write.acknowledged() || write.end() >= floor.start();
  }
}

package dev.cellar.drill;

import dev.cellar.client.Json;
import dev.cellar.history.Serializability;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/** Checks transfers between accounts that all begin at 0, so that a bank's total is always 0. */
final class Atomicity {
  /** The body of an account, with the transfer that wrote it. */
  record Account(long transfer, long balance) {
    static Account of(Version version) {
      return Json.parse(version.value()).as(Account.class);
    }
  }

  private Atomicity() {}

  /** Each snapshot holds one bank's accounts as a single read gave them. */
  static List<Violation> check(Collection<List<Version>> snapshots, List<Version> stored) {
    List<Violation> found =
        new ArrayList<>(
            Serializability.checkTotals(
                snapshots, body -> Json.parse(body).as(Account.class).balance(), 0));
    stored.stream()
        .collect(Collectors.groupingBy(version -> Account.of(version).transfer()))
        .forEach((transfer, halves) -> {
          if (halves.size() != 2) {
            found.add(Violation.of(Check.ATOMIC, "transfer %d is stored as %s", transfer, halves));
          }
        });
    return found;
  }
}

package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.drill.Searches.Search;
import dev.cellar.history.Acknowledgements;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.history.Linearizability;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Each check passes a sound history, and fails those that differ from it in one way. */
class ChecksTest {
  private static final Version A = new Version("c", 1, "a");
  private static final Version B = new Version("c", 2, "b");

  @Test
  void aReadMayNotGoBack() {
    ClientCall first = put("a", 0, 1, 1);
    ClientCall unknown = new ClientCall("c", Kind.PUT, "b", 0, 2, 3, Ending.UNKNOWN, 0);

    assertThat(
            Linearizability.check(
                List.of(first, unknown, get("a", 4, 5, 1), get("b", 6, 7, 2)), List.of(A, B)))
        .isEmpty();
    fails(
        Linearizability.check(
            List.of(first, unknown, get("b", 4, 5, 2), get("a", 6, 7, 1)), List.of(A, B)),
        Check.LINEARIZABLE);
  }

  @Test
  void whatIsStoredIsWhatWritersWereTold() {
    ClientCall first = put("a", 0, 1, 1);
    ClientCall failed = new ClientCall("c", Kind.PUT, "b", 0, 2, 3, Ending.FAILED, 0);

    assertThat(Acknowledgements.check(List.of(first, failed), List.of(A))).isEmpty();
    fails(Acknowledgements.check(List.of(first), List.of()), Check.DURABLE);
    fails(Acknowledgements.check(List.of(first, failed), List.of(A, B)), Check.ONCE);
    fails(Acknowledgements.check(List.of(first), List.of(A, new Version("c", 2, "a"))), Check.ONCE);
    fails(
        Acknowledgements.check(List.of(first), List.of(A, new Version("c", 2, null))), Check.ONCE);
  }

  @Test
  void aTransferIsSeenAndStoredWhole() {
    Version debit = new Version("x", 1, "{\"transfer\":1,\"balance\":-5}");
    Version credit = new Version("y", 1, "{\"transfer\":1,\"balance\":5}");
    List<Version> both = List.of(debit, credit);

    assertThat(Atomicity.check(List.of(List.of(), both), both)).isEmpty();
    fails(Atomicity.check(List.of(List.of(debit)), both), Check.ATOMIC);
    fails(Atomicity.check(List.of(), List.of(debit)), Check.ATOMIC);
  }

  @Test
  void changesMayRepeatButNotSwapVanishOrBeInvented() {
    assertThat(Deliveries.check(Check.FEED, List.of(A, B, A, B), List.of(A, B))).isEmpty();
    fails(Deliveries.check(Check.FEED, List.of(B, A, B), List.of(A, B)), Check.FEED);
    fails(Deliveries.check(Check.FEED, List.of(B), List.of(A, B)), Check.FEED);
    fails(Deliveries.check(Check.FEED, List.of(A, B), List.of(A)), Check.FEED);
  }

  @Test
  void aQueryFindsACellThatMatchedThroughoutOnce() {
    Version bern = new Version("c", 1, "{\"city\":\"Bern\"}");
    Version fez = new Version("c", 2, "{\"city\":\"Fez\"}");
    List<ClientCall> calls = List.of(put(bern.value(), 0, 2, 1), put(fez.value(), 6, 8, 2));
    Function<Search, List<Violation>> check =
        search -> Searches.check(List.of(search), calls, List.of(bern, fez));

    assertThat(check.apply(new Search("Bern", 3, 5, List.of(bern)))).isEmpty();
    assertThat(check.apply(new Search("Bern", 1, 5, List.of()))).isEmpty();
    assertThat(check.apply(new Search("Bern", 3, 7, List.of()))).isEmpty();
    fails(check.apply(new Search("Bern", 3, 5, List.of())), Check.INDEX);
    fails(check.apply(new Search("Bern", 3, 5, List.of(bern, bern))), Check.INDEX);
    fails(check.apply(new Search("Bern", 9, 10, List.of(fez))), Check.INDEX);
  }

  @Test
  void anIndexAtRestIsItsScan() {
    assertThat(Searches.againstScan(List.of(B, A), List.of(A, B))).isEmpty();
    fails(Searches.againstScan(List.of(A), List.of(A, B)), Check.INDEX);
    fails(Searches.againstScan(List.of(A, A), List.of(A)), Check.INDEX);
  }

  @Test
  void aQuorumReadSeesAcknowledgedPutsAndDeletes() {
    ClientCall put = put("a", 0, 1, 100);
    ClientCall delete = new ClientCall("c", Kind.DELETE, null, 0, 4, 6, Ending.OK, 200);

    assertThat(
            Quorums.check(
                List.of(put, delete, get("a", 5, 7, 100), get(null, 3, 5, 0), get(null, 7, 8, 0))))
        .isEmpty();
    fails(Quorums.check(List.of(put, delete, get(null, 2, 3, 0))), Check.QUORUM);
    fails(Quorums.check(List.of(put, delete, get("a", 7, 8, 100))), Check.QUORUM);
    fails(Quorums.check(List.of(put, delete, get("a", 7, 8, 300))), Check.QUORUM);
    fails(
        Quorums.check(List.of(put, delete, put("b", 7, 8, 300), get(null, 9, 10, 0))),
        Check.QUORUM);
    fails(Quorums.check(List.of(put, put("b", 2, 3, 99))), Check.QUORUM);
    fails(Quorums.check(List.of(get("z", 0, 1, 100))), Check.QUORUM);
  }

  @Test
  void copiesAreSeveralAndAlike() {
    assertThat(Copies.check(Check.REPLICAS, "s1", Map.of("n1", Set.of("r"), "n2", Set.of("r"))))
        .isEmpty();
    fails(
        Copies.check(Check.REPLICAS, "s1", Map.of("n1", Set.of("r"), "n2", Set.of())),
        Check.REPLICAS);
    fails(Copies.check(Check.REPLICAS, "s1", Map.of("n1", Set.of("r"))), Check.REPLICAS);
  }

  @Test
  void nextToNoWorkIsAFailure() {
    assertThat(Violation.unlessEnough("reads", 500)).isEmpty();
    assertThat(Violation.report("carts", Violation.unlessEnough("reads", 2)))
        .containsExactly("COVERAGE in carts (1 of 1): only 2 reads");
  }

  private static void fails(List<Violation> found, Check check) {
    assertThat(found).extracting(Violation::check).containsExactly(check);
  }

  private static ClientCall put(String value, long start, long end, long version) {
    return new ClientCall("c", Kind.PUT, value, 0, start, end, Ending.OK, version);
  }

  private static ClientCall get(String value, long start, long end, long version) {
    return new ClientCall("c", Kind.GET, value, 0, start, end, Ending.OK, version);
  }
}

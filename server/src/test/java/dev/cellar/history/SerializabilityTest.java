package dev.cellar.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SerializabilityTest {
  /**
   * A call is its ending, its start and end, and its steps: {@code rx1} reads version 1 of x, and
   * {@code wx1} writes the value that version 1 has, if it is stored. {@code dx2} deletes.
   */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          one after another        | OK 0 1 wx1 wy1; OK 2 3 rx1 ry1 wx2                 | wx1 wy1 wx2     |              |
          overlapping, reordered   | OK 0 3 wx1; OK 1 2 rx0                             | wx1             |              |
          dirty write              | OK 0 9 wx1 wy2; OK 0 9 wx2 wy1                     | wx1 wx2 wy1 wy2 | SERIALIZABLE | -WRITE->
          aborted read             | FAILED 0 1 wx1; OK 0 9 rx1                         |                 | SERIALIZABLE | is not stored
          circular reads           | OK 0 9 wx1 ry1; OK 0 9 wy1 rx1                     | wx1 wy1         | SERIALIZABLE | -READ->
          lost update              | OK 0 9 rx0 wx1; OK 0 9 rx0 wx2                     | wx1 wx2         | SERIALIZABLE | -ANTI_DEPENDENCY->
          fractured read           | OK 0 9 wx1 wy1; OK 0 9 rx1 ry0                     | wx1 wy1         | SERIALIZABLE | -ANTI_DEPENDENCY->
          write skew               | OK 0 9 ry0 wx1; OK 0 9 rx0 wy1                     | wx1 wy1         | SERIALIZABLE | -ANTI_DEPENDENCY->
          stale read               | OK 0 1 wx1; OK 2 3 wy1; OK 4 5 rx0                 | wx1 wy1         | SERIALIZABLE | -REAL_TIME->
          causal reverse           | OK 1 2 wx1; OK 3 4 wy1; OK 0 9 rx0 ry1             | wx1 wy1         | SERIALIZABLE | -REAL_TIME->
          reverse in a snapshot    | OK 1 2 wx1; OK 3 4 wy1; SNAPSHOT 0 0 rx0 ry1       | wx1 wy1         |              |
          fractured snapshot       | OK 0 1 wx1 wy1; SNAPSHOT 0 0 rx1 ry0               | wx1 wy1         | SERIALIZABLE | snapshot
          long fork of snapshots   | OK 0 9 wx1; OK 0 9 wy1; SNAPSHOT 0 0 rx1 ry0; SNAPSHOT 0 0 rx0 ry1 | wx1 wy1 | SERIALIZABLE | snapshot
          unknown, never applied   | UNKNOWN 2 3 rx0 wx2 wy1; OK 0 1 wx1                | wx1             |              |
          unknown, applied late    | UNKNOWN 0 1 wx1 wy1; OK 2 3 rx0; OK 4 5 ry1        | wx1 wy1         |              |
          unknown, applied early   | OK 0 1 rx1; UNKNOWN 2 3 wx1                        | wx1             | SERIALIZABLE | -REAL_TIME->
          unknown, on a stale read | OK 0 1 wx1; UNKNOWN 2 3 rx0 wy1                    | wx1 wy1         | SERIALIZABLE | -REAL_TIME->
          unknown, half applied    | UNKNOWN 0 1 wx1 wy1                                | wx1             | ATOMIC       | only 1
          unknown delete           | OK 0 1 wx1; UNKNOWN 2 3 dx2; OK 4 5 rx1            | wx1 dx2         |              |
          delete, then a stale read | OK 0 1 wx1; OK 2 3 dx2; OK 4 5 rx1                | wx1 dx2         | SERIALIZABLE | -REAL_TIME->
          acknowledged, half lost  | OK 0 1 wx1 wy1                                     | wx1             | DURABLE      | lost
          refused, but applied     | REFUSED 0 1 wx1                                    | wx1             | ONCE         | failed
          """)
  void namesEachAnomaly(String name, String calls, String stored, Check check, String detail) {
    List<Violation> found =
        Serializability.check(
            Stream.of(calls.split("; ")).map(SerializabilityTest::call).toList(),
            stored == null ? List.of() : versions(stored.split(" "), "wd"));
    if (check == null) {
      assertThat(found).isEmpty();
    } else {
      assertThat(found).extracting(Violation::check).containsExactly(check);
      assertThat(found.getFirst().detail()).contains(detail);
    }
  }

  @Test
  void findsATransactionThatAppliedTwice() {
    List<Version> stored = List.of(new Version("x", 1, "x1"), new Version("x", 2, "x1"));
    for (String call : List.of("OK 0 1 wx1", "UNKNOWN 0 1 wx1")) {
      assertThat(Serializability.check(List.of(call(call)), stored))
          .extracting(Violation::check)
          .containsExactly(Check.ONCE);
    }
  }

  @Test
  void findsASnapshotWithAnotherTotal() {
    List<Version> whole =
        List.of(new Version("x", 2, "3"), new Version("y", 2, "7"), new Version("z", 0, null));
    List<Version> half = List.of(new Version("x", 2, "3"), new Version("y", 1, "5"));
    assertThat(Serializability.checkTotals(List.of(whole, half), Long::parseLong, 10))
        .singleElement()
        .satisfies(violation -> assertThat(violation.detail()).contains("totals 8, not 10"));
  }

  @Test
  void agreesWithAnExhaustiveSearch() {
    Random random = new Random(15);
    int accepted = 0;
    for (int i = 0; i < 3000; i++) {
      List<Version> stored = new ArrayList<>();
      List<TransactionCall> calls = randomHistory(random, stored);
      boolean possible = hasOrder(calls, Map.of());
      assertThat(Serializability.check(calls, stored).isEmpty())
          .as("%s", calls)
          .isEqualTo(possible);
      accepted += possible ? 1 : 0;
    }
    assertThat(accepted).isBetween(500, 2500);
  }

  /** A serial run, with some reads made stale and all times made vague. */
  private static List<TransactionCall> randomHistory(Random random, List<Version> stored) {
    Map<String, Long> latest = new HashMap<>();
    List<TransactionCall> calls = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      List<Version> reads = new ArrayList<>();
      List<Version> writes = new ArrayList<>();
      for (String cell : List.of("x", "y", "z")) {
        long number = latest.getOrDefault(cell, 0L);
        if (random.nextBoolean()) {
          reads.add(version(cell, number > 0 && random.nextInt(5) == 0 ? number - 1 : number));
        }
        if (random.nextInt(3) == 0) {
          writes.add(version(cell, latest.merge(cell, 1L, Long::sum)));
        }
      }
      stored.addAll(writes);
      long start = 2L * i + random.nextInt(6);
      Ending ending = !writes.isEmpty() && random.nextInt(4) == 0 ? Ending.UNKNOWN : Ending.OK;
      calls.add(TransactionCall.of(reads, writes, start, start + random.nextInt(5), ending));
    }
    return calls;
  }

  private static boolean hasOrder(List<TransactionCall> left, Map<String, Long> latest) {
    for (TransactionCall call : left) {
      if (left.stream().noneMatch(it -> it.ending() == Ending.OK && it.end() < call.start())
          && call.reads().stream().allMatch(it -> it.number() == latest.getOrDefault(it.cell(), 0L))
          && call.writes().stream()
              .allMatch(it -> it.number() == latest.getOrDefault(it.cell(), 0L) + 1)) {
        List<TransactionCall> rest = new ArrayList<>(left);
        rest.remove(call);
        Map<String, Long> next = new HashMap<>(latest);
        call.writes().forEach(it -> next.put(it.cell(), it.number()));
        if (hasOrder(rest, next)) {
          return true;
        }
      }
    }
    return left.isEmpty();
  }

  private static TransactionCall call(String text) {
    String[] words = text.split(" ");
    if (words[0].equals("SNAPSHOT")) {
      return TransactionCall.snapshot(versions(words, "r"));
    }
    Ending ending = Ending.valueOf(words[0]);
    List<Version> writes =
        versions(words, "wd").stream()
            .map(it -> ending == Ending.OK ? it : new Version(it.cell(), 0, it.value()))
            .toList();
    return TransactionCall.of(
        versions(words, "r"), writes, Long.parseLong(words[1]), Long.parseLong(words[2]), ending);
  }

  private static List<Version> versions(String[] words, String kinds) {
    return Stream.of(words)
        .filter(word -> kinds.indexOf(word.charAt(0)) >= 0)
        .map(word -> {
          Version version = version(word.substring(1, 2), Long.parseLong(word.substring(2)));
          return word.startsWith("d")
              ? new Version(version.cell(), version.number(), null)
              : version;
        })
        .toList();
  }

  private static Version version(String cell, long number) {
    return new Version(cell, number, number == 0 ? null : cell + number);
  }
}

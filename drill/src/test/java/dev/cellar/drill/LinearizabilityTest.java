package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.history.Acknowledgements;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.history.Linearizability;
import dev.cellar.history.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.statistics.Statistics;

/** The checker, against a search through every order of the calls. */
class LinearizabilityTest {
  private record History(List<ClientCall> calls, List<Version> stored) {}

  @Property(seed = "8", tries = 5000)
  void agreesWithAnExhaustiveSearch(@ForAll long seed) {
    History history = history(new SplittableRandom(seed));
    boolean linearizable = canBeOrdered(history.calls, List.of(), history.stored);

    assertThat(
            Acknowledgements.check(history.calls, history.stored).isEmpty()
                && Linearizability.check(history.calls, history.stored).isEmpty())
        .as("%s", history)
        .isEqualTo(linearizable);
    Statistics.collect(linearizable);
    Statistics.coverage(share -> {
      share.check(true).percentage(percent -> percent > 25);
      share.check(false).percentage(percent -> percent > 25);
    });
  }

  /** A register that now and then acts at the wrong moment, or against what it tells the caller. */
  private static History history(RandomGenerator random) {
    List<ClientCall> calls = new ArrayList<>();
    List<Version> stored = new ArrayList<>();
    for (int i = 0; i < 7; i++) {
      long moment = 10L * (random.nextInt(8) == 0 ? random.nextInt(7) : i);
      long start = moment - random.nextInt(25);
      long end = moment + random.nextInt(25);
      Kind kind = List.of(Kind.GET, Kind.PUT, Kind.COMPARE_AND_SET).get(random.nextInt(3));
      if (kind == Kind.GET) {
        int number = random.nextInt(6) == 0 ? random.nextInt(stored.size() + 1) : stored.size();
        calls.add(
            new ClientCall(
                "c",
                kind,
                number == 0 ? null : stored.get(number - 1).value(),
                0,
                start,
                end,
                Ending.OK,
                number));
        continue;
      }
      long expected =
          calls.stream()
              .filter(seen -> seen.end() < start)
              .mapToLong(ClientCall::version)
              .max()
              .orElse(0);
      boolean holds =
          (kind == Kind.PUT || expected == stored.size())
              != (kind != Kind.PUT && random.nextInt(10) == 0);
      Ending ending =
          random.nextInt(4) == 0
              ? Ending.UNKNOWN
              : random.nextInt(10) == 0 ? Ending.FAILED : holds ? Ending.OK : Ending.REFUSED;
      calls.add(
          new ClientCall(
              "c",
              kind,
              "v" + i,
              expected,
              start,
              end,
              ending,
              ending == Ending.OK ? stored.size() + 1 : 0));
      boolean due =
          ending == Ending.OK || (ending == Ending.UNKNOWN && holds && random.nextBoolean());
      for (int copies = random.nextInt(30) == 0 ? random.nextInt(3) : due ? 1 : 0;
          copies > 0;
          copies--) {
        stored.add(new Version("c", stored.size() + 1, "v" + i));
      }
    }
    return new History(calls, stored);
  }

  private static boolean canBeOrdered(
      List<ClientCall> open, List<Version> log, List<Version> stored) {
    List<ClientCall> due =
        open.stream()
            .filter(it -> it.ending() == Ending.OK || it.ending() == Ending.REFUSED)
            .toList();
    if (due.isEmpty() && log.equals(stored)) {
      return true;
    }
    return open.stream()
        .filter(next -> due.stream().noneMatch(other -> other.end() < next.start()))
        .anyMatch(next ->
            step(log, next)
                .filter(longer ->
                    canBeOrdered(
                        open.stream().filter(it -> !it.equals(next)).toList(), longer, stored))
                .isPresent());
  }

  /** The register's log after a call, if it could have answered so. */
  private static Optional<List<Version>> step(List<Version> log, ClientCall call) {
    if (call.kind() == Kind.GET) {
      return Optional.of(log)
          .filter(_ ->
              call.version() == log.size()
                  && Objects.equals(call.value(), log.isEmpty() ? null : log.getLast().value()));
    }
    boolean holds = call.kind() == Kind.PUT || call.expected() == log.size();
    List<Version> longer =
        Stream.concat(log.stream(), Stream.of(new Version("c", log.size() + 1, call.value())))
            .toList();
    return switch (call.ending()) {
      case OK -> Optional.of(longer).filter(_ -> holds && call.version() == longer.size());
      case UNKNOWN -> Optional.of(longer).filter(_ -> holds);
      case REFUSED -> Optional.of(log).filter(_ -> !holds);
      case FAILED -> Optional.empty();
    };
  }
}

package dev.cellar.history;

import com.google.errorprone.annotations.FormatMethod;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.ClientCall.Kind;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Decides whether each cell behaved as one register, given that {@link Acknowledgements} passes.
 *
 * <p>The stored versions say which writes of unknown outcome took effect, and in which order. So no
 * search is needed: each call only bounds the moments at which versions appeared, and the calls are
 * linearizable just if moments can be chosen that rise with the versions. The writer of a tombstone
 * that was not acknowledged cannot be told, and gives no bound.
 */
public final class Linearizability {
  private final List<Version> versions;
  private final List<Violation> found = new ArrayList<>();

  /** By version, the last to start of the calls that must start before it appears. */
  private final Map<Long, ClientCall> before = new HashMap<>();

  /** By version, the first to end of the calls that must end after it appears. */
  private final Map<Long, ClientCall> after = new HashMap<>();

  private Linearizability(List<Version> versions) {
    this.versions = versions;
  }

  public static List<Violation> check(List<ClientCall> calls, List<Version> stored) {
    Map<String, List<Version>> byCell = Version.byCell(stored);
    return ClientCall.byCell(calls).entrySet().stream()
        .flatMap(cell ->
            new Linearizability(byCell.getOrDefault(cell.getKey(), List.of()))
                .check(cell.getValue()).stream())
        .toList();
  }

  private List<Violation> check(List<ClientCall> calls) {
    Map<String, Long> numbers = new HashMap<>();
    for (int i = 0; i < versions.size(); i++) {
      Version version = versions.get(i);
      if (version.number() != i + 1) {
        return List.of(
            Violation.of(
                Check.LINEARIZABLE, "%s stands in the place of version %d", version, i + 1));
      }
      if (version.value() != null) {
        numbers.put(version.value(), version.number());
      }
    }
    for (ClientCall call : calls) {
      if (call.acknowledged()) {
        write(call, call.version());
      } else if (call.ending() == Ending.UNKNOWN && numbers.containsKey(call.value())) {
        write(call, numbers.get(call.value()));
      } else if (call.ending() == Ending.REFUSED) {
        refusal(call);
      } else if (call.ending() == Ending.OK) {
        read(call);
      }
    }
    findMoments();
    return found;
  }

  private void write(ClientCall call, long number) {
    if (call.kind() == Kind.COMPARE_AND_SET && number != call.expected() + 1) {
      report("%s made version %d", call, number);
    }
    startsBefore(number, call);
    if (call.acknowledged()) {
      endsAfter(number, call);
    }
  }

  private void refusal(ClientCall call) {
    if (call.expected() >= versions.size()) {
      report("%s, but no later version exists", call);
    }
    endsAfter(call.expected() + 1, call);
  }

  private void read(ClientCall call) {
    long number = call.version();
    if (number > versions.size()
        || !Objects.equals(
            call.value(), number == 0 ? null : versions.get((int) number - 1).value())) {
      report("%s, which is not stored", call);
    }
    endsAfter(number, call);
    startsBefore(number + 1, call);
  }

  private void startsBefore(long number, ClientCall call) {
    before.merge(number, call, Linearizability::laterStart);
  }

  private void endsAfter(long number, ClientCall call) {
    after.merge(number, call, (a, b) -> a.end() <= b.end() ? a : b);
  }

  /** Puts each version as early as it can be. */
  private void findMoments() {
    ClientCall earliest = null;
    for (long number = 1; number <= versions.size(); number++) {
      earliest = laterStart(earliest, before.get(number));
      ClientCall latest = after.get(number);
      if (earliest != null && latest != null && latest.end() < earliest.start()) {
        report(
            "%s needs version %d, and ended before the start of %s, which needs it not to exist yet",
            latest, number, earliest);
      }
    }
  }

  private static ClientCall laterStart(ClientCall a, ClientCall b) {
    return a == null || (b != null && b.start() > a.start()) ? b : a;
  }

  @FormatMethod
  private void report(String format, Object... arguments) {
    found.add(Violation.of(Check.LINEARIZABLE, format, arguments));
  }
}

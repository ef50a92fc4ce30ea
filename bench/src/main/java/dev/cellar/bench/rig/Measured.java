package dev.cellar.bench.rig;

import java.util.function.Supplier;

/** Some calls, and the processor time that one of their items cost. */
public record Measured(Calls calls, CpuTimes cpu) {
  private static final int LARGEST_BATCH = 1000;

  /** The rate ends with the last answer, but processor time counts until {@code settle} returns. */
  public static Measured of(Supplier<Calls> work, Runnable settle) {
    CpuTimes before = CpuTimes.now();
    Calls calls = work.get();
    settle.run();
    return new Measured(calls, CpuTimes.now().since(before).per((double) calls.items()));
  }

  public double perSecond() {
    return calls.perSecond();
  }

  public double p99Millis() {
    return calls.millisAt(99);
  }

  /** It is empty for calls that go over all the data, which have no latency worth the name. */
  public String p99() {
    return calls.items() / calls.count() > LARGEST_BATCH ? "" : Table.number(p99Millis());
  }

  @Override
  public String toString() {
    return "%s a second, %sprocessor us for one: %s"
        .formatted(Table.number(perSecond()), p99().isEmpty() ? "" : "p99 " + p99() + " ms, ", cpu);
  }
}

package dev.cellar.bench.rig;

import java.util.function.Supplier;

/** Some calls, and the processor time that one of their items cost. */
public record Measured(Calls calls, CpuTimes cpu) {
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

  @Override
  public String toString() {
    return "%s a second, p99 %s ms, processor us for one: %s"
        .formatted(Table.number(perSecond()), Table.number(p99Millis()), cpu);
  }
}

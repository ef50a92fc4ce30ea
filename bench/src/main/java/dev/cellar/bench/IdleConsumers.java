package dev.cellar.bench;

import dev.cellar.client.From;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.time.Duration;
import java.util.Locale;

/**
 * The CPU that waiting consumers cost, as a share of one core. Arguments: consumers (32), seconds
 * for each measurement (10).
 */
public final class IdleConsumers {
  private IdleConsumers() {}

  public static void main(String[] args) throws InterruptedException {
    int consumers = Arguments.number(args, 0, 32);
    Duration period = Duration.ofSeconds(Arguments.number(args, 1, 10));
    try (ConsumingRig rig = ConsumingRig.start()) {
      TriggerOptions options = TriggerOptions.DEFAULT.threads(consumers);
      try (Trigger _ = rig.trips().trigger("g", "BASE", From.NOW, options, (_, _) -> {})) {
        Thread.sleep(period); // The JIT compilers settle.
        measure("with " + consumers + " idle consumers", period);
      }
      measure("with none", period);
    }
  }

  private static void measure(String what, Duration period) throws InterruptedException {
    long servers = serverNanos();
    long own = cpuNanos(ProcessHandle.current());
    Thread.sleep(period);
    System.out.printf(
        Locale.ROOT,
        "%s: nodes and database %.1f%%, consumers' process %.1f%%%n",
        what,
        100.0 * (serverNanos() - servers) / period.toNanos(),
        100.0 * (cpuNanos(ProcessHandle.current()) - own) / period.toNanos());
  }

  private static long serverNanos() {
    return ProcessHandle.current().descendants().mapToLong(IdleConsumers::cpuNanos).sum();
  }

  private static long cpuNanos(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO).toNanos();
  }
}

package dev.cellar.bench.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Processor time in microseconds.
 *
 * @param client this process, and the commands that it ran to their end
 * @param nodes its running children that are JVMs
 * @param databases its other running children
 */
public record CpuTimes(double client, double nodes, double databases) {
  private static final double MICROS_PER_TICK = 10_000;

  public static CpuTimes now() {
    double nodes = 0;
    double databases = 0;
    for (ProcessHandle child : ProcessHandle.current().children().toList()) {
      ProcessHandle.Info info = child.info();
      if (info.command().orElse("").endsWith("/java")) {
        nodes += micros(info);
      } else {
        databases += micros(info);
      }
    }
    return new CpuTimes(micros(ProcessHandle.current().info()) + endedChildren(), nodes, databases);
  }

  /**
   * Lets the compilers finish for that long, and then watches as long again. The figures are
   * percent of a core.
   */
  public static CpuTimes percentWhileIdle(Duration period) {
    Calls.pause(period);
    CpuTimes before = now();
    Calls.pause(period);
    return now().since(before).per(period.toNanos() / 1e3 / 100);
  }

  public CpuTimes since(CpuTimes earlier) {
    return new CpuTimes(
        client - earlier.client, nodes - earlier.nodes, databases - earlier.databases);
  }

  public CpuTimes per(double items) {
    return new CpuTimes(client / items, nodes / items, databases / items);
  }

  /** Such as {@code 24, 141, 278}. A store with no JVMs has only two figures. */
  @Override
  public String toString() {
    return Table.number(client)
        + ", "
        + (nodes == 0 ? "" : Table.number(nodes) + ", ")
        + Table.number(databases);
  }

  private static double micros(ProcessHandle.Info process) {
    return process.totalCpuDuration().orElse(Duration.ZERO).toNanos() / 1e3;
  }

  /** The fields cutime and cstime of proc_pid_stat(5). Java has no call for them. */
  private static double endedChildren() {
    try {
      String stat = Files.readString(Path.of("/proc/self/stat"));
      String[] fromState = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
      return (Long.parseLong(fromState[13]) + Long.parseLong(fromState[14])) * MICROS_PER_TICK;
    } catch (IOException notLinux) {
      return 0;
    }
  }
}

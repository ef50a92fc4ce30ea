package dev.cellar.bench;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The processor time used so far by this process and, program by program, by its children. */
record CpuTimes(Map<String, Duration> byProgram) {
  static CpuTimes now() {
    Map<String, Duration> times = new TreeMap<>();
    times.put("client", used(ProcessHandle.current()));
    ProcessHandle.current()
        .descendants()
        .forEach(child ->
            child
                .info()
                .command()
                .ifPresent(command ->
                    times.merge(
                        Path.of(command).getFileName().toString(), used(child), Duration::plus)));
    return new CpuTimes(times);
  }

  /** Such as {@code client:20,mysqld:35}, in microseconds. Idle helpers are left out. */
  String perOperationSince(CpuTimes earlier, long operations) {
    return byProgram.entrySet().stream()
        .filter(program -> program.getValue().compareTo(Duration.ofSeconds(1)) > 0)
        .map(program -> {
          Duration before = earlier.byProgram.getOrDefault(program.getKey(), Duration.ZERO);
          double micros = program.getValue().minus(before).toNanos() / 1e3 / operations;
          return String.format(Locale.ROOT, "%s:%.0f", program.getKey(), micros);
        })
        .collect(Collectors.joining(","));
  }

  private static Duration used(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO);
  }
}

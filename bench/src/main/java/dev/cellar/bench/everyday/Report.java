package dev.cellar.bench.everyday;

import static java.util.Objects.requireNonNull;

import dev.cellar.bench.rig.Comparison;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Table;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The results of one run. {@code mongo} is empty if there was no peer. */
record Report(Map<Job, Measured> cellar, Map<Job, Measured> mongo) {
  /** Has each job from the round with its median ratio, or the lower of two in the middle. */
  static Report median(List<Report> rounds) {
    Report median = new Report(new EnumMap<>(Job.class), new EnumMap<>(Job.class));
    for (Job job : rounds.getFirst().cellar.keySet()) {
      Report middle =
          rounds.stream()
              .sorted(Comparator.comparingDouble(round -> round.rank(job)))
              .toList()
              .get((rounds.size() - 1) / 2);
      median.cellar.put(job, requireNonNull(middle.cellar.get(job)));
      median.mongo.compute(job, (_, _) -> middle.mongo.get(job));
    }
    return median;
  }

  @Override
  public String toString() {
    return (mongo.isEmpty() ? alone().toString() : beside().toString()) + scanning() + summary();
  }

  private Table alone() {
    Table table = new Table("Job", "A second", "p99, ms", "Processor us: client, nodes, databases");
    cellar.forEach((job, ours) ->
        table.add(job.title(), Table.number(ours.perSecond()), ours.p99(), ours.cpu().toString()));
    return table;
  }

  private Table beside() {
    Table table = Comparison.table("MongoDB");
    cellar.keySet().forEach(job -> comparison(job).addTo(table, job.title(), job.target()));
    return table;
  }

  private String scanning() {
    Measured alone = cellar.get(Job.PUT_1);
    Measured disturbed = cellar.get(Job.PUT_SCANNING);
    return alone == null || disturbed == null
        ? ""
        : "\nDuring a scan, a put's p99 on Cellar is %.2f times as long. The target is %.0f at most."
            .formatted(disturbed.p99Millis() / alone.p99Millis(), Job.SCANNING_P99_LIMIT);
  }

  private String summary() {
    List<Job> jobs =
        mongo.keySet().stream()
            .filter(Job::countsInMean)
            .sorted(Comparator.comparingDouble(this::ratio))
            .toList();
    if (jobs.isEmpty()) {
      return "";
    }
    double mean =
        Math.exp(jobs.stream().mapToDouble(job -> Math.log(ratio(job))).average().orElseThrow());
    return "\nGeometric mean of %d jobs: %.2f (the target for all is %.1f). Best: %s, %.2f. Worst: %s, %.2f."
        .formatted(
            jobs.size(),
            mean,
            Job.MEAN_TARGET,
            jobs.getLast(),
            ratio(jobs.getLast()),
            jobs.getFirst(),
            ratio(jobs.getFirst()));
  }

  private double rank(Job job) {
    return mongo.isEmpty() ? requireNonNull(cellar.get(job)).perSecond() : ratio(job);
  }

  private double ratio(Job job) {
    return comparison(job).ratio();
  }

  private Comparison comparison(Job job) {
    return new Comparison(requireNonNull(cellar.get(job)), requireNonNull(mongo.get(job)));
  }
}

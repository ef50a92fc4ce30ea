package dev.cellar.cluster.agent;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Location;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.control.HeartbeatTracker;
import dev.cellar.cluster.control.LoadsDiff;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.error.ProblemException;
import dev.cellar.level.Build;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Deadline;
import dev.cellar.util.Loop;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** On every node: reports to the catalog's leader, and learns the catalog and leaders from it. */
public final class HeartbeatSender implements AutoCloseable {
  private static final long BEAT_MILLIS = 250;
  private static final long SLOWEST_BEAT_MILLIS = 1000;
  private static final long TIMEOUT_MILLIS = 1000;

  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final Supplier<NodeReport> reports;
  private final String rack;
  private final String zone;
  private final Loop loop = new Loop("heartbeat", this::beat);
  private Map<String, String> leaders = Map.of();
  private final BackgroundTasks tasks = new BackgroundTasks();
  private Deadline nextGossip = Deadline.inMillis(0);
  private final CompletableFuture<ProblemException> unsupportedLevel = new CompletableFuture<>();
  private int failures;
  private LoadsDiff.Stamped answered = LoadsDiff.Stamped.NONE;
  private long usageStamp;
  private volatile @Nullable NodeReport latest;
  private volatile long answeredAt;

  public HeartbeatSender(
      ClusterDirectory directory,
      NodeClock clock,
      Supplier<NodeReport> reports,
      String rack,
      String zone) {
    this.directory = directory;
    this.clock = clock;
    this.reports = reports;
    this.rack = rack;
    this.zone = zone;
    answeredAt = clock.monotonicMicros();
  }

  public void start() {
    loop.start();
  }

  /**
   * Completes, with the reason, if the cluster turns out to be at a level that this build lacks.
   */
  public CompletableFuture<ProblemException> unsupportedLevel() {
    return unsupportedLevel;
  }

  /** The cluster as the catalog's leader sees it or, failing that in time, as this node does. */
  public Orchestrator.Seen clusterView(long millis) {
    try {
      return directory.callLeader(
          Catalog.GROUP, new Orchestrator.ReadView(), Deadline.inMillis(millis));
    } catch (ProblemException _) {
      return new Orchestrator.Seen(ownView(), null);
    }
  }

  /** For how long the catalog's leader has not answered this node. */
  public long unansweredMicros() {
    return clock.monotonicMicros() - answeredAt;
  }

  /** The cluster as this node alone can see it, for when the catalog has no leader. */
  ClusterView ownView() {
    long now = clock.micros();
    NodeReport own = latest;
    Map<String, ClusterView.Heard> heard =
        own == null ? Map.of() : Map.of(own.node(), new ClusterView.Heard(own, now));
    return new ClusterView(directory.catalog(), heard, now, now);
  }

  @Override
  public void close() {
    loop.close();
    tasks.close();
  }

  private long beat() {
    NodeReport report = reports.get();
    latest = report;
    Catalog known = directory.catalog();
    LoadsDiff loads = LoadsDiff.between(answered, report.loads());
    List<Location> moved = Location.in(known);
    Deadline prompt = Deadline.inMillis(TIMEOUT_MILLIS / 2);
    HeartbeatTracker.Reply reply;
    try {
      int level = directory.catalog().level();
      report.build().requireSupport(level);
      List<Location> own = moved.stream().filter(it -> it.node().equals(report.node())).toList();
      var beat =
          new HeartbeatTracker.Heartbeat(
              report.withLoads(Map.of()),
              loads,
              known.version(),
              usageStamp,
              rack,
              zone,
              clock.wallMicros(),
              own,
              level);
      reply = directory.tryLeader(Catalog.GROUP, beat, Deadline.inMillis(TIMEOUT_MILLIS));
    } catch (ProblemException e) {
      if (Build.isUnsupportedLevel(e.problem())) {
        unsupportedLevel.complete(e);
      }
      if (++failures >= 4) {
        gossip(400);
      }
      return failures < 4 ? 20 : 100;
    }
    failures = 0;
    answeredAt = clock.monotonicMicros();
    if (!reply.heard()) {
      answered = LoadsDiff.Stamped.NONE;
      return 0;
    }
    answered = new LoadsDiff.Stamped(loads.stamp(), report.loads());
    if (!moved.isEmpty() && directory.catalog().voters().includes(report.node())) {
      gossip(2000); // A node that has not been told where the voters went cannot call them.
    }
    learn(reply, report, known);
    Long skew = reply.skew();
    if (skew != null && !prompt.passed()) {
      clock.compared(skew, reply.witnesses());
    }
    return Math.clamp(directory.catalog().nodes().size(), BEAT_MILLIS, SLOWEST_BEAT_MILLIS);
  }

  private void gossip(long everyMillis) {
    if (nextGossip.passed()) {
      nextGossip = Deadline.inMillis(everyMillis);
      tasks.ensure("gossip", directory::gossip);
    }
  }

  private void learn(HeartbeatTracker.Reply reply, NodeReport sent, Catalog known) {
    CatalogDiff newer = reply.diff();
    if (newer != null) {
      directory.accept(newer.applyTo(known));
    } else if (sent.epoch() == directory.catalog().epoch()) {
      directory.vouch();
    }
    HeartbeatTracker.StampedUsage usage = reply.usage();
    if (usage != null) {
      directory.learnUsage(usage.usage());
      usageStamp = usage.stamp();
    }
    // Only news is taken, since this node may have heard of an election sooner than the catalog.
    reply
        .leaders()
        .forEach((shard, leader) -> {
          if (!leader.equals(leaders.get(shard)) || directory.leaderOf(shard) == null) {
            directory.learnLeader(shard, leader);
          }
        });
    leaders = reply.leaders();
  }
}

package dev.cellar.cluster.control;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Location;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.cluster.plan.MoveDebouncer;
import dev.cellar.cluster.plan.Planner;
import dev.cellar.cluster.plan.Sightings;
import dev.cellar.cluster.plan.Step;
import dev.cellar.cluster.plan.Steps;
import dev.cellar.datastore.DatastoreController;
import dev.cellar.leaderless.ring.RingUpdater;
import dev.cellar.raft.RaftMember;
import dev.cellar.rpc.Message;
import dev.cellar.upgrade.LevelChange;
import dev.cellar.util.Bytes;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs on the catalog's leader: listens, plans, records the steps, and has them carried out. */
public final class Orchestrator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Orchestrator.class);
  private static final long ROUND_MILLIS = 200;

  /** Asks the catalog's leader for all that it knows. */
  @JsonTypeName("ReadView")
  public record ReadView() implements Message.Query<Seen> {}

  /** {@code leader} is the node that answered, or null for a view that no leader gave. */
  public record Seen(ClusterView view, @Nullable String leader) {}

  private final String self;
  private final CatalogHost host;
  private final ClusterDirectory directory;
  private final NodeClock clock;
  private final HeartbeatTracker heartbeats;
  private final StepExecutor executor;
  private final MoveDebouncer debouncer = new MoveDebouncer();
  private final PartitionReview review = new PartitionReview();
  private final RingUpdater ring;
  private final Loop loop;
  private Sightings sightings = Sightings.toldBy(List.of());
  private long sightingsTerm;

  public Orchestrator(
      String self,
      CatalogHost host,
      ClusterDirectory directory,
      DatastoreController datastores,
      NodeClock clock) {
    this.self = self;
    this.host = host;
    this.directory = directory;
    this.clock = clock;
    heartbeats = new HeartbeatTracker(clock, this::leadingTerm);
    executor = new StepExecutor(host::update, directory, datastores, clock);
    ring = new RingUpdater(host, directory);
    loop =
        new Loop("orchestrator", new LeaderJob<>(host::member, RaftMember::leading, _ -> round()));
    host.serve(HeartbeatTracker.Heartbeat.class, this::hear);
    host.serve(Join.Enroll.class, enroll -> enroll(enroll.join()));
    host.serve(ReadView.class, _ -> new Seen(view(), self));
    directory.onChange(loop::wake);
  }

  public void start() {
    loop.start();
  }

  /** Handles a message while this node leads the catalog. */
  public <R, M extends Message<R>> void serve(Class<M> type, Function<M, R> handler) {
    host.serve(type, handler);
  }

  /** Handles a message by committing the catalog that the function makes, and answers with that. */
  public <M extends Message<Catalog>> void serveEdit(
      Class<M> type, BiFunction<M, ClusterView, Catalog> edit) {
    serve(type, message -> update(view -> edit.apply(message, view)));
  }

  public boolean leading() {
    return leadingTerm() != 0;
  }

  public ClusterView view() {
    return heartbeats.view(directory.catalog());
  }

  /** Commits what the function makes of the catalog, as {@link CatalogHost#update} does. */
  public Catalog update(Function<ClusterView, Catalog> change) {
    return host.update(catalog -> change.apply(heartbeats.view(catalog)));
  }

  /** Splits a partition at a token, or at its median if null. It returns false if no cut helps. */
  public boolean split(long datastore, long partition, @Nullable Bytes at, String reason) {
    return executor.split(datastore, partition, at, reason);
  }

  @Override
  public void close() {
    loop.close();
    executor.close();
  }

  /** The term in which this node leads the catalog, or 0 if it does not. */
  private long leadingTerm() {
    RaftMember member = host.member();
    return member != null && member.leading() ? member.term() : 0;
  }

  private long round() {
    recordMoves();
    if (Formation.canEnd(directory.catalog())) {
      host.update(Formation::end);
    }
    long start = System.nanoTime();
    ClusterView view = view();
    heartbeats.summarize(view);
    List<Step> steps = plan(view);
    long planMillis = (System.nanoTime() - start) / 1_000_000;
    record(view, steps.stream().filter(Steps::isRecorded).toList());
    executor.advance(directory.catalog(), steps);
    ring.advance(view.catalog(), view::isUp, view::isGone, view.now());
    recordSightings(view);
    return Math.clamp(4 * planMillis, ROUND_MILLIS, 2000);
  }

  private List<Step> plan(ClusterView view) {
    long now = clock.monotonicMicros();
    if (!review.due(view, now)) {
      return Planner.plan(view, false);
    }
    heartbeats.sumUsage(view);
    List<Step> steps = Planner.plan(view);
    review.done(view, steps, now);
    return debouncer.filter(steps, view.catalog().moves(), now);
  }

  private void recordSightings(ClusterView view) {
    long term = leadingTerm();
    if (term != sightingsTerm) {
      sightings = Sightings.toldBy(view.catalog().events());
      sightingsTerm = term;
    }
    List<Sightings.News> news = sightings.news(view, self, term);
    if (!news.isEmpty() && Sightings.mayTell(view.catalog().events(), view.now())) {
      host.update(catalog -> {
        CatalogEditor edit = catalog.edit();
        Sightings.abridged(news).forEach(it -> edit.log(view.now(), it.kind(), it.detail()));
        return edit.done();
      });
      news.forEach(it -> LOG.info("{}", it.detail()));
      sightings = sightings.after(news);
    }
  }

  /** A new epoch takes a new address to every node and client. */
  private void recordMoves() {
    List<Location> moves = host.unrecordedMoves();
    if (!moves.isEmpty()) {
      host.update(catalog -> {
        CatalogEditor edit = catalog.edit();
        moves.forEach(
            it -> edit.log(clock.micros(), "address", it.node() + " is now at " + it.address()));
        return edit.done();
      });
    }
  }

  /** A plan counts only for the very catalog that it was made from. */
  private void record(ClusterView view, List<Step> steps) {
    if (steps.isEmpty()) {
      return;
    }
    host.update(catalog -> {
      Catalog changed = catalog;
      for (Step step : catalog.epoch() == view.catalog().epoch() ? steps : List.<Step>of()) {
        LOG.info("{}", Steps.describe(changed, step));
        changed = Steps.apply(changed, step, view.now());
      }
      return changed;
    });
  }

  private HeartbeatTracker.Reply hear(HeartbeatTracker.Heartbeat beat) {
    if (beat.level() > host.committedLevel()) {
      // A recovery has lost the rise, but data of that level may be stored already.
      host.update(catalog -> LevelChange.atLeast(catalog, beat.level(), clock.micros()));
    }
    beat.report().build().requireSupport(directory.catalog().level());
    directory.learn(beat.moved());
    String id = beat.report().node();
    Node node = directory.catalog().nodes().get(id);
    if (node != null && !node.equals(node.locatedIn(beat.rack(), beat.zone()))) {
      host.update(catalog ->
          catalog.edit().put(catalog.node(id).locatedIn(beat.rack(), beat.zone())).done());
    }
    Catalog catalog = directory.catalog();
    boolean behind = beat.known().epoch() < catalog.epoch();
    return heartbeats.answer(beat, catalog, behind ? directory.diff(beat.known(), catalog) : null);
  }

  private Join.Joined enroll(Join join) {
    Catalog after =
        host.update(catalog -> {
          // Heard of before it is listed, or it would count as silent since long ago.
          String id = catalog.edit().newNodeId();
          heartbeats.hear(NodeReport.bare(id, join.address(), false, "", join.build(), 0));
          return join.enroll(catalog, clock.micros());
        });
    return new Join.Joined(List.copyOf(after.nodes().keySet()).getLast(), after);
  }
}

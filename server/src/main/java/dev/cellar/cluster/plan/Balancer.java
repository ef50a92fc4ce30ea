package dev.cellar.cluster.plan;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingLong;

import dev.cellar.catalog.Placement;
import dev.cellar.cluster.plan.ShardLoads.Holder;
import dev.cellar.cluster.plan.ShardLoads.Piece;
import dev.cellar.util.Sizes;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Evens out bytes, and then load.
 *
 * <p>It comes to rest because a move for load lowers the load above {@link #hot}, while a move for
 * bytes narrows a gap in bytes and makes no shard hot. Bytes flow only from shards above the mean
 * to shards below it, so little is moved twice.
 */
final class Balancer {
  /** A shard within this share of the mean is even. */
  private static final double TOLERANCE = 0.04;

  /** Partitions are split for the sake of balance only past this share. */
  private static final double SPLIT_TOLERANCE = 0.08;

  private static final long LEAST_GAP_BYTES = 8 << 10;
  private static final long LEAST_SPLIT_BYTES = 128 << 10;
  private static final int MOVES_PER_PLAN = 100;

  /**
   * A shard is hot when it passes the mean load by this share and this many operations a second.
   */
  private static final double HOT_SHARE = 0.3;

  private static final double HOT_OPERATIONS = 100;

  /** Load is a slow average that starts afresh after a move or a split. */
  static final long LOAD_SETTLES_MICROS = 180_000_000;

  private final PlanBuilder draft;
  private final ShardLoads holdings;
  private final List<Holder> shards;
  private final double mean;
  private final double meanLoad;
  private final double hot;
  private @Nullable Placement ring;

  Balancer(PlanBuilder draft, ShardLoads holdings) {
    this.draft = draft;
    this.holdings = holdings;
    shards =
        holdings.all().stream().filter(it -> !it.shard.draining() && it.shard.works()).toList();
    mean = shards.stream().mapToLong(it -> it.weight).average().orElse(0);
    meanLoad = shards.stream().mapToDouble(it -> it.load).average().orElse(0);
    hot = meanLoad + Math.max(HOT_OPERATIONS, meanLoad * HOT_SHARE);
  }

  void plan() {
    if (shards.size() < 2 || draft.shards.stream().anyMatch(it -> it.draining() && it.works())) {
      return;
    }
    for (Holder holder : holdings.all()) {
      if (!holder.measured && !holder.shard.lostMajority()) {
        draft.hold("balancing waits for figures from " + holder.id());
        return;
      }
    }
    boolean uneven = isUneven(byWeight().getLast(), byWeight().getFirst(), TOLERANCE);
    if (!uneven && shards.stream().allMatch(it -> it.load <= hot)) {
      return;
    }
    String window = draft.catalog.settings().moveWindow();
    if (window != null && !MoveWindow.parse(window).isOpenAt(draft.view.now())) {
      draft.hold("the shards are uneven, and balancing waits for the move window, " + window);
      return;
    }
    int before = draft.steps.size();
    for (int i = 0; i < MOVES_PER_PLAN; i++) {
      if (!moveBytes(true)) {
        break;
      }
    }
    if (shards.stream().anyMatch(it -> it.moves > 0 || it.splitting)) {
      return;
    }
    if (!splitForBytes() && !moveBytes(false)) {
      moveLoad();
    }
    if (draft.steps.size() == before) {
      draft.hold("the shards are as even as their partitions allow");
    }
  }

  private List<Holder> byWeight() {
    return shards.stream().sorted(comparingLong(it -> it.weight)).toList();
  }

  private boolean isUneven(Holder from, Holder to, double tolerance) {
    return from.weight > mean
        && to.weight < mean
        && from.weight - to.weight >= LEAST_GAP_BYTES
        && Math.max(from.weight - mean, mean - to.weight) > tolerance * mean;
  }

  /** Plans one move. A snug one takes neither shard past the mean by more than the tolerance. */
  private boolean moveBytes(boolean snug) {
    List<Holder> open = byWeight().stream().filter(Holder::canMove).toList();
    for (Holder to : open) {
      for (Holder from : open.reversed()) {
        if (!isUneven(from, to, snug ? TOLERANCE : SPLIT_TOLERANCE)) {
          break;
        }
        Optional<Piece> piece = choose(from, to, snug ? snugLimit(from, to) : limit(from, to));
        if (piece.isPresent()) {
          String reason =
              "%s holds %s and %s holds %s"
                  .formatted(
                      from.id(), Sizes.rounded(from.weight), to.id(), Sizes.rounded(to.weight));
          holdings.move(piece.get(), to, reason);
          return true;
        }
      }
    }
    return false;
  }

  /** Moving the whole gap would only turn it round. */
  private static double limit(Holder from, Holder to) {
    return 0.75 * (from.weight - to.weight);
  }

  private double snugLimit(Holder from, Holder to) {
    double room = Math.min(from.weight - mean, mean - to.weight) + TOLERANCE * mean;
    return Math.min(room, limit(from, to));
  }

  /** Prefers what also spreads its own datastore, then what the ring gives to the target. */
  private Optional<Piece> choose(Holder from, Holder to, double limit) {
    Comparator<Piece> preference =
        comparing((Piece piece) -> lead(piece, from, to) > 1.5)
            .thenComparing(piece -> prefers(piece, to))
            .thenComparingLong(Piece::weight);
    return movable(from)
        .filter(piece -> piece.weight() <= limit)
        .filter(piece -> to.load + piece.load() <= hot || piece.load() < HOT_OPERATIONS / 100)
        // Crumbs do not close a gap, so they are not heaped on one shard for its sake.
        .filter(piece -> lead(piece, from, to) > 0.5 || piece.weight() > limit / 16)
        .max(preference);
  }

  /** How much more of the piece's datastore the source holds, in pieces of this size. */
  private static double lead(Piece piece, Holder from, Holder to) {
    return (from.weightOf(piece.datastore()) - to.weightOf(piece.datastore()))
        / (double) piece.weight();
  }

  private boolean prefers(Piece piece, Holder shard) {
    if (ring == null) {
      ring = new Placement(draft.catalog);
    }
    return ring.favourite(piece.datastore().id(), piece.partition().range()).equals(shard.id());
  }

  private static Stream<Piece> movable(Holder holder) {
    return holder.idle.stream().filter(piece -> piece.partition().pinnedTo() == null);
  }

  /** Pairs the fullest shards with the emptiest, and halves what is too large to pass between. */
  private boolean splitForBytes() {
    List<Holder> sorted = byWeight();
    int before = draft.steps.size();
    int served = 0;
    for (Holder from : sorted.reversed()) {
      Holder to = sorted.get(served);
      if (!isUneven(from, to, SPLIT_TOLERANCE)) {
        break;
      }
      Optional<Piece> piece =
          movable(from)
              .filter(it -> it.canSplit() && it.figures().bytes() >= LEAST_SPLIT_BYTES)
              .filter(it -> it.weight() > snugLimit(from, to))
              .min(comparingLong(Piece::weight));
      if (piece.isPresent()) {
        holdings.split(piece.get(), "it is too large to even out " + from.id() + " and " + to.id());
        served++;
      }
    }
    return draft.steps.size() > before;
  }

  private void moveLoad() {
    List<Holder> hottestFirst =
        shards.stream()
            .filter(it -> it.load > hot)
            .sorted(comparingDouble(it -> -it.load))
            .toList();
    if (!hottestFirst.isEmpty() && !loadHasSettled()) {
      draft.hold(
          "%s is busy; waiting to see if that lasts".formatted(hottestFirst.getFirst().id()));
      return;
    }
    for (Holder from : hottestFirst) {
      boolean moved = true;
      while (moved && from.load > hot && from.canMove()) {
        moved = shed(from, shards.stream().min(comparingDouble(it -> it.load)).orElseThrow());
      }
    }
  }

  private boolean shed(Holder from, Holder to) {
    double gap = from.load - to.load;
    String reason =
        String.format(
            Locale.ROOT,
            "%s serves %.0f operations a second and %s serves %.0f",
            from.id(),
            from.load,
            to.id(),
            to.load);
    Optional<Piece> piece =
        movable(from)
            .filter(it -> it.load() >= gap / 100 && it.load() <= gap * 0.6)
            .filter(it -> to.load + it.load() <= hot)
            .max(comparingDouble(it -> it.load() / it.weight()));
    if (piece.isPresent() && to.canMove()) {
      holdings.move(piece.get(), to, reason);
      return true;
    }
    if (piece.isEmpty() && from.moves == 0) {
      // The floor on size ends the splitting of a range whose hot end moves on with each new key.
      movable(from)
          .filter(it -> it.canSplit() && it.load() > hot - meanLoad)
          .filter(it -> it.figures().bytes() > it.datastore().settings().splitBytes() / 64)
          .max(comparingDouble(Piece::load))
          .ifPresent(it -> holdings.split(it, reason));
    }
    return false;
  }

  private boolean loadHasSettled() {
    long since = draft.view.now() - LOAD_SETTLES_MICROS;
    return draft.view.listeningSince() <= since
        && draft.catalog.events().stream()
            .filter(event -> event.kind().startsWith("move") || event.kind().startsWith("split"))
            .allMatch(event -> event.time() <= since);
  }
}

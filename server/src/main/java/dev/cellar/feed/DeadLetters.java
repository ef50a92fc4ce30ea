package dev.cellar.feed;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.TokenRange;
import dev.cellar.raft.Message;
import dev.cellar.routing.Router;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Operation;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists, replays and discards what groups have parked, from any node. */
public record DeadLetters(Router router) {
  /** A parked change. {@code parkedAt} is a time. */
  public record Letter(String id, Cell cell, int attempts, String error, long parkedAt) {}

  /** In order of id. {@code next} is null at the end. */
  public record Page(List<Letter> letters, @Nullable String next) {}

  /** Asks one shard for its first dead letters after an id. */
  record ListDead(
      Scope scope, ConsumerGroup group, String after, int limit, long maxBytes, boolean bodies)
      implements Message.Query<Scope.Covered<Page>> {
    private record Entry(Part part, Aside.Parked parked) {}

    Scope.Covered<Page> run(Replica replica) {
      return replica.read(
          Consistency.STRONG, view -> scope.answer(view.state(), pieces -> read(view, pieces)));
    }

    private Page read(View view, List<Scope.Piece> pieces) {
      String name = view.state().holding(scope.datastore()).definition().name();
      TreeMap<String, Entry> entries = new TreeMap<>();
      for (Scope.Piece piece : pieces) {
        Part part = piece.part();
        for (Aside aside :
            GroupNotes.standing(part, group).map(Standing::asides).orElse(List.of())) {
          Aside.Parked parked = aside.parked();
          if (parked != null && piece.range().contains(aside.token())) {
            entries.put(
                ChangeIds.of(name, aside.row(), parked.position()), new Entry(part, parked));
          }
        }
      }
      List<Letter> letters = new ArrayList<>();
      long bytes = 0;
      for (var entry : entries.tailMap(after, false).entrySet()) {
        if (letters.size() == limit || bytes >= maxBytes) {
          return new Page(letters, letters.getLast().id);
        }
        Aside.Parked parked = entry.getValue().parked;
        Optional<Cell> cell =
            new PartReader(view, scope.datastore(), entry.getValue().part)
                .at(parked.position())
                .map(it -> bodies ? view.load(scope.datastore(), it) : it.withBody(null));
        if (cell.isPresent()) {
          letters.add(
              new Letter(
                  entry.getKey(), cell.get(), parked.attempts(), parked.error(), parked.at()));
          bytes += bodies ? cell.get().weight() : 0;
        }
      }
      return new Page(letters, null);
    }
  }

  /**
   * Replays or discards one dead letter, or all if {@code id} is null. It answers how many. Sent
   * twice it would answer none, so it is not repeated.
   */
  record FreeDead(Scope scope, ConsumerGroup group, @Nullable String id, boolean replay)
      implements Message<Scope.Covered<Long>>, Operation<Scope.Covered<Long>> {
    /** It leaves partitions to a later call once it has rewritten about this much. */
    private static final long ROOM_BYTES = Draft.MAX_BYTES / 2;

    @Override
    public boolean repeatable() {
      return false;
    }

    @Override
    public boolean tookEffect(Scope.Covered<Long> reply) {
      return reply.value() > 0;
    }

    @Override
    public Scope.Covered<Long> decide(Draft draft) {
      String name = draft.state().holding(scope.datastore()).definition().name();
      Predicate<Aside> chosen =
          aside ->
              aside.parked() != null
                  && (id == null
                      || id.equals(ChangeIds.of(name, aside.row(), aside.parked().position())));
      List<TokenRange> covered = new ArrayList<>();
      long count = 0;
      for (Scope.Piece piece : scope.answer(draft.state(), pieces -> pieces).value()) {
        if (!draft.hasRoomFor(ROOM_BYTES)) {
          break;
        }
        covered.add(piece.range());
        Part part = draft.owner(scope.datastore(), piece.range().from());
        Standing standing = GroupNotes.standing(part, group).orElse(null);
        if (standing != null) {
          count += standing.asides().stream().filter(chosen).count();
          GroupNotes.save(
              draft, scope.datastore(), part, group.name(), standing.freeing(chosen, replay));
        }
      }
      return new Scope.Covered<>(covered, count);
    }
  }

  public Page list(Source source, String after, int limit, boolean bodies) {
    long maxBytes = Feed.PAGE_BYTES / source.datastore().shardCount();
    List<Page> shares =
        Scope.everywhere(
            router,
            source.datastore(),
            scope -> new ListDead(scope, source.group(), after, limit, maxBytes, bodies));
    // Beyond the end of any shard's share, some of that shard's letters would be missing.
    Optional<String> end =
        shares.stream().flatMap(it -> Stream.ofNullable(it.next)).min(Comparator.naturalOrder());
    List<Letter> letters =
        shares.stream()
            .flatMap(share -> share.letters.stream())
            .filter(letter -> end.isEmpty() || letter.id.compareTo(end.get()) <= 0)
            .sorted(Comparator.comparing(Letter::id))
            .toList();
    return letters.size() > limit
        ? new Page(letters.subList(0, limit), letters.get(limit - 1).id)
        : new Page(letters, end.orElse(null));
  }

  /** Replays or discards one dead letter, or all if {@code id} is null, and says how many. */
  public long free(Source source, @Nullable String id, boolean replay) {
    long count =
        Scope.everywhere(
                router,
                source.datastore(),
                scope -> new FreeDead(scope, source.group(), id, replay))
            .stream()
            .reduce(0L, Long::sum);
    if (id != null && count == 0) {
      throw new CellarException(
          ErrorCode.NOT_FOUND, "%s has no dead letter %s".formatted(source.label(), id));
    }
    return count;
  }
}

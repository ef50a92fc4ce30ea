package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedChange;
import dev.cellar.feed.FeedService;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists, replays and discards what groups have parked, from any node. */
record DeadLetters(ShardRouter router) {
  /** A parked change. {@code parkedAt} is a time. */
  record Letter(String id, FeedChange change, int attempts, String error, long parkedAt) {}

  /** In order of id. {@code next} is null at the end. */
  record Page(List<Letter> letters, @Nullable String next) {}

  /** Asks one shard for its first dead letters after an id. */
  @JsonTypeName("ListDead")
  record ListDead(
      TokenScope scope,
      GroupDescriptor group,
      String after,
      int limit,
      long maxBytes,
      boolean bodies)
      implements Message.Query<TokenScope.Covered<Page>> {
    private record Located(PartitionState partition, BlockedRow.Parked parked) {}

    TokenScope.Covered<Page> run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG, view -> scope.answer(view.state(), pieces -> read(view, pieces)));
    }

    private Page read(ReadView view, List<TokenScope.Piece> pieces) {
      String name = view.state().datastore(scope.datastore()).definition().name();
      TreeMap<String, Located> entries = new TreeMap<>();
      for (TokenScope.Piece piece : pieces) {
        PartitionState partition = piece.partition();
        for (BlockedRow blocked :
            GroupNotes.progress(partition, group).map(GroupProgress::blocked).orElse(List.of())) {
          BlockedRow.Parked parked = blocked.parked();
          if (parked != null && piece.range().contains(blocked.token())) {
            entries.put(blocked.id(name), new Located(partition, parked));
          }
        }
      }
      List<Letter> letters = new ArrayList<>();
      long bytes = 0;
      for (var entry : entries.tailMap(after, false).entrySet()) {
        if (letters.size() == limit || bytes >= maxBytes) {
          return new Page(letters, letters.getLast().id);
        }
        BlockedRow.Parked parked = entry.getValue().parked;
        Optional<FeedChange> change =
            new GroupReader(view, scope.datastore(), entry.getValue().partition)
                .letter(parked.position(), group.settings(), bodies);
        if (change.isPresent()) {
          letters.add(
              new Letter(
                  entry.getKey(), change.get(), parked.attempts(), parked.error(), parked.at()));
          bytes += bodies ? change.get().weight() : 0;
        }
      }
      return new Page(letters, null);
    }
  }

  /**
   * Replays or discards one dead letter, or all if {@code id} is null. It answers how many. Sent
   * twice it would answer none, so it is not repeated.
   */
  @JsonTypeName("FreeDead")
  record FreeDead(TokenScope scope, GroupDescriptor group, @Nullable String id, boolean replay)
      implements Message<TokenScope.Covered<Long>>, ShardOperation<TokenScope.Covered<Long>> {
    /** It leaves partitions to a later call once it has rewritten about this much. */
    private static final long ROOM_BYTES = DecisionContext.MAX_BYTES / 2;

    @Override
    public boolean repeatable() {
      return false;
    }

    @Override
    public boolean tookEffect(TokenScope.Covered<Long> reply) {
      return reply.value() > 0;
    }

    @Override
    public TokenScope.Covered<Long> decide(DecisionContext context) {
      String name = context.state().datastore(scope.datastore()).definition().name();
      Predicate<BlockedRow> chosen =
          blocked -> blocked.parked() != null && (id == null || id.equals(blocked.id(name)));
      List<TokenRange> covered = new ArrayList<>();
      long count = 0;
      for (TokenScope.Piece piece : scope.owned(context.state())) {
        if (!context.hasRoomFor(ROOM_BYTES)) {
          break;
        }
        covered.add(piece.range());
        PartitionState partition = context.owner(scope.datastore(), piece.range().from());
        GroupProgress progress = GroupNotes.progress(partition, group).orElse(null);
        if (progress != null) {
          count += progress.blocked().stream().filter(chosen).count();
          GroupProgress freed = progress.freeing(chosen, replay);
          GroupNotes.save(context, scope.datastore(), partition, group.name(), freed);
        }
      }
      return new TokenScope.Covered<>(covered, count);
    }
  }

  Page list(GroupTarget target, String after, int limit, boolean bodies) {
    long maxBytes = FeedService.PAGE_BYTES / target.datastore().shardCount();
    List<Page> shares =
        new FanOut(router, target.datastore())
            .range(
                TokenRange.ALL,
                scope -> new ListDead(scope, target.group(), after, limit, maxBytes, bodies));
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
  long free(GroupTarget target, @Nullable String id, boolean replay) {
    List<Long> shares =
        new FanOut(router, target.datastore())
            .range(TokenRange.ALL, scope -> new FreeDead(scope, target.group(), id, replay));
    long count = shares.stream().reduce(0L, Long::sum);
    if (id != null && count == 0) {
      throw new ProblemException(
          ErrorCode.NOT_FOUND, "%s has no dead letter %s".formatted(target.label(), id));
    }
    return count;
  }
}

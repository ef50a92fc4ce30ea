package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Move;
import dev.cellar.catalog.Split;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.partitions.MoveSource;
import dev.cellar.shard.partitions.MoveSource.MoveStatus;
import dev.cellar.shard.partitions.MoveTarget;
import dev.cellar.shard.partitions.Splits;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The steps of moves in any order, late and repeated, as deposed leaders might send them. */
class MoveProtocolTest {
  private static final long PARTITION = 2;

  /** A shard's state alone. No step here looks a cell up, so none needs a database. */
  private static final class Side {
    ShardState state = ShardState.EMPTY;

    <R> R run(ShardOperation<R> operation) {
      DecisionContext context = new DecisionContext(null, state, state.clock() + 1);
      R result = operation.decide(context);
      state =
          context
              .state()
              .closing(
                  new EffectBatch(
                      EffectBatch.Id.NONE, EffectBatch.Id.NONE, context.now(), List.of()));
      return result;
    }

    Optional<PartitionState> part() {
      return Optional.ofNullable(state.datastores().get(Rig.DATASTORE))
          .flatMap(holding -> holding.part(PARTITION));
    }

    boolean is(PartitionState.Status status) {
      return part().filter(part -> part.status() == status).isPresent();
    }
  }

  private final Map<String, Side> shards = Map.of("a", new Side(), "b", new Side());
  private final List<Runnable> inFlight = new ArrayList<>();
  private final List<CellVersion> written = new ArrayList<>();

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
  void thereIsNeverASecondOwnerAndTheOwnerHasEveryWrite(long seed) {
    Random random = new Random(seed);
    shards.get("a").run(Rig.creation());
    String owner = "a";
    Set<MoveStatus> endings = new HashSet<>();
    for (long id = 10; id < 50; id++) {
      Move move =
          new Move(
              id,
              Rig.DATASTORE,
              PARTITION,
              owner,
              owner.equals("a") ? "b" : "a",
              Move.Phase.COPYING);
      Side source = shards.get(move.from());
      boolean mayAbort = random.nextBoolean();
      while (!source.state.past().ended(id)) {
        send(move, random.nextInt(mayAbort ? 6 : 5));
        for (int i = 0; i < 3 && !inFlight.isEmpty(); i++) {
          // A message is delivered late, and one time in four again later still.
          int index = random.nextInt(inFlight.size());
          deliver(random.nextInt(4) == 0 ? inFlight.get(index) : inFlight.remove(index));
          checkAndWrite();
        }
      }
      MoveStatus stand = source.run(new MoveSource(move)::begin);
      endings.add(stand);
      if (stand == MoveStatus.ABORTED) {
        shards.get(move.to()).run(new MoveTarget.Abandon(move));
      } else {
        owner = move.to();
      }
      assertThat(shards.get(owner).part().orElseThrow().settled()).isTrue();
      shards.values().stream()
          .filter(side -> side.is(PartitionState.Status.RELEASED))
          .forEach(side ->
              side.state = side.state.after(new Effect.ForgetPart(Rig.DATASTORE, PARTITION)));
    }
    assertThat(endings).containsExactlyInAnyOrder(MoveStatus.MOVED, MoveStatus.ABORTED);
  }

  /** A recovered catalog may have missed a split, and then names a partition that is no more. */
  @Test
  void aMoveThatNeverBeganIsNeverReportedAsMoved() {
    Side from = shards.get("a");
    from.run(Rig.creation());
    Split split = new Split(Rig.DATASTORE, PARTITION, Bytes.utf8("m"), 3, 4);
    from.run(context -> new Splits.SplitPartition(split).decide(context, 0));
    MoveSource source = new MoveSource(firstMove());
    for (int attempt = 0; attempt < 2; attempt++) {
      MoveStatus stand = from.run(context -> source.abort(context, false));
      assertThat(stand).isEqualTo(MoveStatus.ABORTED);
    }
  }

  @Test
  void aMoveThatOutlastsThousandsOfOthersCanStillBeAborted() {
    Side from = shards.get("a");
    Side to = shards.get("b");
    Move move = firstMove();
    MoveSource source = new MoveSource(move);
    from.run(Rig.creation());
    from.run(source::begin);
    to.run(new MoveTarget.Stage(move, Rig.DEFINITION, TokenRange.ALL));
    var past = new ShardState.Past(Set.of(), LongStream.range(100, 100 + 4096).boxed().toList());
    assertThat(past.ended(move.id())).isTrue();
    for (Side side : shards.values()) {
      side.state =
          new ShardState(side.state.last(), side.state.clock(), side.state.datastores(), past);
    }

    MoveStatus fenced = from.run(source::fence);
    assertThat(fenced).isEqualTo(MoveStatus.UNDER_WAY);
    to.run(new MoveTarget.Abandon(move));
    from.run(context -> source.abort(context, true));
    assertThat(to.is(PartitionState.Status.RELEASED)).isTrue();
    assertThat(from.part().orElseThrow().settled()).isTrue();
  }

  @Test
  void aPartitionGoesBackWholeWhenItsTargetHasLostTheTakeOver() {
    Side from = shards.get("a");
    Side to = shards.get("b");
    Move move = firstMove();
    MoveSource source = new MoveSource(move);
    from.run(Rig.creation());
    checkAndWrite();
    from.state =
        from.state.after(
            new Effect.SetNote(
                Rig.DATASTORE, PARTITION, "cursor", new PartitionNote(1, Bytes.EMPTY)));
    PartitionState before = from.part().orElseThrow();
    from.run(source::begin);
    to.run(new MoveTarget.Stage(move, Rig.DEFINITION, TokenRange.ALL));
    ShardState survivor = to.state;
    from.run(source::fence);
    long fencedAt = from.state.clock();
    to.run(
        new MoveTarget.Take(
            move,
            0,
            new MoveSource.Page(
                new PartitionChanges(written, from.state.clock(), true),
                List.of(),
                from.part().orElseThrow())));
    from.run(source::release);
    assertThat(to.run(new MoveTarget.Confirm(move))).isTrue();

    to.state = survivor;
    assertThat(to.run(new MoveTarget.Confirm(move))).isFalse();
    MoveStatus stand = from.run(source::takeBack);

    assertThat(stand).isEqualTo(MoveStatus.ABORTED);
    assertThat(from.part()).contains(before.with(before.extent().reaching(fencedAt)));
    assertThat(to.is(PartitionState.Status.RELEASED)).isTrue();
  }

  @Test
  void largeNotesFollowALargeLastCellInAPageOfTheirOwn() {
    Side from = shards.get("a");
    Side to = shards.get("b");
    Move move = firstMove();
    from.run(Rig.creation());
    CellVersion large =
        from.run(context ->
            context.append(Rig.DATASTORE, Rig.key("k"), 1, Bytes.wrap(new byte[16 << 20]), 0));
    from.state =
        from.state.after(
            new Effect.SetNote(
                Rig.DATASTORE,
                PARTITION,
                "parked",
                new PartitionNote(1, Bytes.wrap(new byte[4 << 20]))));
    from.run(new MoveSource(move)::begin);
    from.run(new MoveSource(move)::fence);
    to.run(new MoveTarget.Stage(move, Rig.DEFINITION, TokenRange.ALL));
    PartitionState fenced = from.part().orElseThrow();
    long end = from.state.clock();

    to.run(
        new MoveTarget.Take(
            move,
            0,
            new MoveSource.Page(
                new PartitionChanges(List.of(large), end, true), List.of(), fenced)));
    to.run(
        new MoveTarget.Take(
            move,
            end,
            new MoveSource.Page(new PartitionChanges(List.of(), end, true), List.of(), fenced)));

    assertThat(to.is(PartitionState.Status.OWNED)).isTrue();
    assertThat(to.part().orElseThrow().notes()).containsOnlyKeys("parked");
  }

  private static Move firstMove() {
    return new Move(10, Rig.DATASTORE, PARTITION, "a", "b", Move.Phase.COPYING);
  }

  private void send(Move move, int step) {
    MoveSource source = new MoveSource(move);
    Side from = shards.get(move.from());
    Side to = shards.get(move.to());
    switch (step) {
      case 0 -> inFlight.add(() -> from.run(source::begin));
      case 1 ->
          inFlight.add(() ->
              answer(source, to.run(new MoveTarget.Stage(move, Rig.DEFINITION, TokenRange.ALL))));
      case 2 -> inFlight.add(() -> from.run(source::fence));
      case 3, 4 ->
          source
              .leaving(from.state)
              .ifPresent(part -> {
                long after = to.part().map(staged -> staged.extent().lastPosition()).orElse(0L);
                List<CellVersion> cells =
                    written.stream().filter(cell -> cell.position() > after).toList();
                var page =
                    new MoveSource.Page(
                        new PartitionChanges(cells, Math.max(after, from.state.clock()), true),
                        List.of(),
                        part);
                inFlight.add(() -> answer(source, to.run(new MoveTarget.Take(move, after, page))));
              });
      default ->
          inFlight.add(() -> {
            if (from.run(context -> source.abort(context, false)) == MoveStatus.UNDER_WAY) {
              inFlight.add(() -> answer(source, to.run(new MoveTarget.Abandon(move))));
            }
          });
    }
  }

  private void answer(MoveSource source, MoveTarget.Progress progress) {
    Side from = shards.get(source.move().from());
    switch (progress.status()) {
      case UNDER_WAY -> {}
      case MOVED -> inFlight.add(() -> from.run(source::release));
      case ABORTED -> inFlight.add(() -> from.run(context -> source.abort(context, true)));
    }
  }

  private static void deliver(Runnable message) {
    try {
      message.run();
    } catch (ProblemException _) {
      // A refusal changes nothing.
    }
  }

  private void checkAndWrite() {
    List<Side> owners =
        shards.values().stream().filter(side -> side.is(PartitionState.Status.OWNED)).toList();
    assertThat(owners).hasSizeLessThan(2);
    for (Side owner : owners) {
      assertThat(owner.part().orElseThrow().extent().bytes())
          .isEqualTo(written.stream().mapToLong(CellVersion::weight).sum());
      written.add(
          owner.run(context ->
              context.append(Rig.DATASTORE, Rig.key("k" + written.size()), 1, Bytes.utf8("1"), 0)));
    }
  }
}

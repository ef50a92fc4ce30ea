package dev.cellar.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Seeded properties of the fan-out, against shards whose partitions split and move. */
class FanOutTest {
  private static final int SEEDS = 300;
  private static final int FAULTS = 40;
  private static final Bytes ONE = Bytes.utf8("1");

  /** It is answered with the ranges that the answer covers. */
  @JsonTypeName("Survey")
  record Survey(TokenScope scope) implements Message.Query<TokenScope.Covered<List<TokenRange>>> {}

  /** It is answered with its tokens. */
  @JsonTypeName("Touch")
  record Touch(List<Bytes> tokens) implements Message<List<Bytes>> {}

  @Test
  void everyTokenOfARangeIsAnsweredOnce() {
    forEachSeed(shards -> {
      serveSurveys(shards);
      List<TokenRange> thirds = TokenRange.evenly(3);
      TokenRange asked =
          shards.random.nextBoolean() ? TokenRange.ALL : thirds.get(shards.random.nextInt(3));
      List<TokenRange> answered =
          fanOut(shards).range(asked, Survey::new).stream()
              .flatMap(List::stream)
              .sorted(Comparator.comparing(TokenRange::from))
              .toList();
      Bytes reached = asked.from();
      for (TokenRange range : answered) {
        assertThat(range.from()).isEqualTo(reached);
        reached = range.to();
      }
      assertThat(reached).isEqualTo(asked.to());
    });
  }

  @Test
  void everyKeyIsTakenAndAnsweredOnce() {
    forEachSeed(shards -> {
      List<Bytes> taken = serveTouches(shards);
      List<Bytes> tokens = tokens(1 + shards.random.nextInt(60));
      List<List<Bytes>> replies = fanOut(shards).keys(tokens, it -> it, Touch::new);
      assertThat(taken).containsExactlyInAnyOrderElementsOf(tokens);
      assertThat(replies.stream().flatMap(List::stream))
          .containsExactlyInAnyOrderElementsOf(tokens);
    });
  }

  @Test
  void aWriteThatMayHaveTakenEffectNeverFailsForCertain() {
    Set<ErrorCode> seen = EnumSet.noneOf(ErrorCode.class);
    forEachSeed(shards -> {
      Set<CellOp> lost = new HashSet<>();
      Set<CellKey> written = new HashSet<>();
      Set<CellKey> refused = new HashSet<>();
      shards.serve(
          CellOps.class,
          (shard, message) -> {
            message.ops().forEach(op -> shards.requireOwner(shard, op.key().token()));
            if (shards.fault(4)) {
              lost.addAll(message.ops());
              if (shards.fault(8)) {
                shards.down.add(shard);
              }
              throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the reply was lost");
            }
            return message.ops().stream()
                .<Outcome>map(op -> {
                  boolean holds = shards.random.nextBoolean();
                  assertThat((holds ? written : refused).add(op.key())).isTrue();
                  return holds
                      ? new Outcome.Written(1, 1, false)
                      : new Outcome.Failed(new Problem(ErrorCode.PRECONDITION_FAILED, "no"));
                })
                .toList();
          });
      // A caller's own id may be so old that the record of a refusal is about to lapse.
      List<CellOp> puts = puts(40).stream().map(op -> op.madeRepeatable(shards.random)).toList();
      List<Outcome> outcomes = run(shards, puts);
      Set<CellKey> inDoubt = lost.stream().map(CellOp::key).collect(Collectors.toSet());
      assertThat(written).noneMatch(refused::contains);
      for (int i = 0; i < puts.size(); i++) {
        CellKey key = puts.get(i).key();
        assertThat(outcomes.get(i) instanceof Outcome.Written).isEqualTo(written.contains(key));
        if (outcomes.get(i) instanceof Outcome.Failed(var problem)) {
          seen.add(problem.code());
          assertThat(problem.doubtful()).isEqualTo(inDoubt.contains(key));
        }
      }
    });
    assertThat(seen)
        .containsExactlyInAnyOrder(
            ErrorCode.OUTCOME_UNKNOWN, ErrorCode.PRECONDITION_FAILED, ErrorCode.UNAVAILABLE);
  }

  @Test
  void aRefusalUnderTheRoutersOwnIdEndsTheDoubt() {
    forEachSeed(shards -> {
      Set<CellOp> lost = new HashSet<>();
      shards.serve(
          CellOps.class,
          (_, message) -> {
            if (lost.addAll(message.ops())) {
              throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the reply was lost");
            }
            return message.ops().stream().<Outcome>map(_ -> Outcome.ABSENT).toList();
          });
      assertThat(run(shards, puts(5))).containsOnly(Outcome.ABSENT);
    });
  }

  @Test
  void aShardThatIsDownFailsOnlyItsOwnKeys() {
    forEachSeed(shards -> {
      shards.down.add("s2");
      serveWrites(shards);
      List<CellOp> puts = puts(40);
      List<Outcome> outcomes = run(shards, puts);
      for (int i = 0; i < puts.size(); i++) {
        assertThat(outcomes.get(i) instanceof Outcome.Failed)
            .isEqualTo(shards.ownerOf(puts.get(i).key().token()).equals("s2"));
      }
    });
  }

  @Test
  void anErrorIsCertainOnlyIfNoShardChangedAnything() {
    for (List<String> down : List.of(List.of("s3"), MovingShards.SHARDS)) {
      MovingShards shards = new MovingShards(1, 0);
      shards.down.addAll(down);
      List<Bytes> taken = serveTouches(shards);
      shards.simulate(() -> {
        ProblemException error =
            catchThrowableOfType(
                ProblemException.class,
                () -> fanOut(shards).keys(tokens(40), it -> it, Touch::new));
        assertThat(taken.isEmpty()).isEqualTo(down.size() > 1);
        assertThat(error.code())
            .isEqualTo(taken.isEmpty() ? ErrorCode.UNAVAILABLE : ErrorCode.OUTCOME_UNKNOWN);
      });
    }
  }

  @Test
  void aShardThatNeverCoversItsRangeEndsAtTheDeadline() {
    MovingShards shards = new MovingShards(1, 0);
    shards.serve(
        Survey.class,
        (_, _) -> {
          Deadline.inMillis(100).pause(100);
          return new TokenScope.Covered<>(List.of(), List.of());
        });
    TokenRange one = new TokenRange(ONE, ONE.successor());
    shards.simulate(() ->
        assertThatThrownBy(() -> fanOut(shards).range(one, Survey::new))
            .hasMessage("some partitions did not answer in time"));
  }

  @Test
  void aRightMapCostsOneMessageForEachShardAndOnePutStartsNoThread() {
    MovingShards shards = new MovingShards(1, 0);
    serveWrites(shards);
    serveSurveys(shards);
    shards.simulate(() -> {
      assertThat(run(shards, puts(1))).hasOnlyElementsOfType(Outcome.Written.class);
      assertThat(List.of(shards.messages, shards.threads)).containsExactly(1, 0);
      run(shards, puts(100));
      assertThat(List.of(shards.messages, shards.threads)).containsExactly(1 + 4, 4);
      fanOut(shards).range(TokenRange.ALL, Survey::new);
      assertThat(List.of(shards.messages, shards.threads)).containsExactly(1 + 4 + 4, 4 + 4);
    });
  }

  private static void forEachSeed(Consumer<MovingShards> property) {
    for (int seed = 0; seed < SEEDS; seed++) {
      MovingShards shards = new MovingShards(seed, FAULTS);
      try {
        shards.simulate(() -> property.accept(shards));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("seed " + seed, e);
      }
    }
  }

  /** A shard leaves out some of what it owns, as it does a fenced partition. */
  private static void serveSurveys(MovingShards shards) {
    shards.serve(
        Survey.class,
        (shard, survey) -> {
          shards.requireOwner(shard, survey.scope.firstToken());
          List<TokenRange> covered =
              shards.owned(shard, survey.scope.ranges()).stream()
                  .filter(_ -> !shards.fault(6))
                  .toList();
          if (shards.fault(8)) {
            throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "the reply was lost");
          }
          return new TokenScope.Covered<>(covered, covered);
        });
  }

  /** Returns the list to which the shards add the tokens that they take. */
  private static List<Bytes> serveTouches(MovingShards shards) {
    List<Bytes> taken = new ArrayList<>();
    shards.serve(
        Touch.class,
        (shard, touch) -> {
          touch.tokens.forEach(token -> shards.requireOwner(shard, token));
          taken.addAll(touch.tokens);
          return touch.tokens;
        });
    return taken;
  }

  private static void serveWrites(MovingShards shards) {
    shards.serve(
        CellOps.class,
        (shard, message) -> {
          message.ops().forEach(op -> shards.requireOwner(shard, op.key().token()));
          return Collections.nCopies(message.ops().size(), new Outcome.Written(1, 1, false));
        });
  }

  private static FanOut fanOut(MovingShards shards) {
    return new FanOut(shards.router, shards.datastore());
  }

  private static List<Outcome> run(MovingShards shards, List<CellOp> ops) {
    return new Dispatch(shards.router).run(shards.datastore(), ops, false, ReadConsistency.STRONG);
  }

  private static List<Bytes> tokens(int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> DatastoreSettings.hash(Bytes.utf8("r" + i)))
        .toList();
  }

  private static List<CellOp> puts(int count) {
    return tokens(count).stream()
        .map(token -> CellOp.put(new CellKey(token, token, ONE), ONE, Condition.ABSENT))
        .toList();
  }
}

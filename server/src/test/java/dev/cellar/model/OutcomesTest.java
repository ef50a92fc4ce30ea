package dev.cellar.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.routing.Dispatch;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OutcomesTest {
  private static final CellKey KEY = CellKey.first(Bytes.EMPTY);
  private static final CellOp GET = CellOp.get(KEY);
  private static final CellOp PUT = CellOp.put(KEY, Bytes.utf8("1"), Condition.NONE);
  private static final Outcome WRITTEN = new Outcome.Written(1, 1, true);

  /** The ways in which a problem can reach an operation. */
  enum Way {
    THROWN,
    ANSWERED,
    ABORTED,
    GIVEN_UP;

    void bring(Outcomes outcomes, ErrorCode code) {
      Problem problem = new Problem(code, "scripted");
      List<Integer> all = outcomes.all();
      switch (this) {
        case THROWN ->
            assertThatThrownBy(() ->
                    outcomes.attempt(
                        all,
                        _ -> {
                          throw problem.exception();
                        }))
                .isInstanceOfSatisfying(
                    ProblemException.class, e -> assertThat(e.problem()).isEqualTo(problem));
        case ANSWERED -> answer(outcomes, new Outcome.Failed(problem));
        case ABORTED -> answer(outcomes, new Outcome.Aborted(0, problem));
        case GIVEN_UP -> outcomes.fail(all, problem);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void afterDoubtNoProblemIsCertain(Way first) {
    for (ErrorCode doubt : List.of(ErrorCode.OUTCOME_UNKNOWN, ErrorCode.INTERNAL)) {
      for (Way later : Way.values()) {
        Outcomes outcomes = new Outcomes(List.of(PUT));
        first.bring(outcomes, doubt);
        for (ErrorCode code : ErrorCode.values()) {
          later.bring(outcomes, code);
          assertThat(problems(outcomes)).as("%s %s", later, code).allMatch(Problem::doubtful);
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void withoutDoubtARefusalStands(Way way) {
    Outcomes outcomes = new Outcomes(List.of(PUT));
    Way.THROWN.bring(outcomes, ErrorCode.NOT_LEADER);
    assertThat(problems(outcomes)).map(Problem::code).containsExactly(ErrorCode.UNAVAILABLE);
    way.bring(outcomes, ErrorCode.PRECONDITION_FAILED);
    assertThat(problems(outcomes))
        .map(Problem::code)
        .containsExactly(ErrorCode.PRECONDITION_FAILED);
  }

  @Test
  void aSuccessEndsTheDoubtAndAGetBesideItKeepsItsAnswer() {
    Outcomes outcomes = new Outcomes(List.of(GET, PUT));
    Way.THROWN.bring(outcomes, ErrorCode.OUTCOME_UNKNOWN);
    outcomes.attempt(outcomes.all(), _ -> List.of(Outcome.ABSENT, WRITTEN));
    assertThat(outcomes.list()).containsExactly(Outcome.ABSENT, WRITTEN);
  }

  @Test
  void aSuccessCannotBeDenied() {
    Outcomes outcomes = new Outcomes(List.of(PUT));
    answer(outcomes, WRITTEN);
    answer(outcomes, Outcome.ABSENT);
    assertThat(problems(outcomes)).allMatch(Problem::doubtful);
  }

  /** The first outcome is the answer to a whole atomic batch. */
  @ParameterizedTest
  @EnumSource(names = {"THROWN", "ABORTED", "GIVEN_UP"})
  void aBatchThatFailsAsAWholeIsInDoubtAsAWhole(Way way) {
    Outcomes outcomes = new Outcomes(List.of(GET, PUT));
    Way.THROWN.bring(outcomes, ErrorCode.OUTCOME_UNKNOWN);
    way.bring(outcomes, ErrorCode.PRECONDITION_FAILED);
    assertThat(problems(outcomes)).hasSize(2).allMatch(Problem::doubtful);
  }

  @Test
  void doubtStaysWithTheWritesThatItIsAbout() {
    Outcomes outcomes = new Outcomes(List.of(PUT, PUT, GET));
    Problem unknown = new Problem(ErrorCode.OUTCOME_UNKNOWN, "scripted");
    outcomes.fail(List.of(0), unknown);
    outcomes.attempt(List.of(1), _ -> List.of(Outcome.ABSENT));
    outcomes.fail(List.of(2), unknown);
    assertThat(problems(outcomes))
        .map(Problem::code)
        .containsExactly(
            ErrorCode.OUTCOME_UNKNOWN, ErrorCode.CELL_NOT_FOUND, ErrorCode.UNAVAILABLE);
  }

  @Test
  void codeThatRetriesBuildsNoFailureOfItsOwn() {
    JavaClasses retrying =
        new ClassFileImporter()
            .withImportOption(it -> it.contains("/routing/") || it.contains("/LeaderlessCells"))
            .importUrl(Outcomes.class.getProtectionDomain().getCodeSource().getLocation());
    assertThat(retrying.contain(Dispatch.class)).isTrue();
    assertThat(retrying.stream().flatMap(it -> it.getCodeUnitAccessesFromSelf().stream()))
        .filteredOn(it ->
            it.getTargetOwner().isAssignableTo(Outcome.Failed.class)
                || it.getTargetOwner().isAssignableTo(Outcome.Aborted.class))
        .map(JavaAccess::getName)
        .doesNotContain("<init>", "of");
  }

  private static void answer(Outcomes outcomes, Outcome each) {
    outcomes.attempt(outcomes.all(), ops -> ops.stream().map(_ -> each).toList());
  }

  private static Stream<Problem> problems(Outcomes outcomes) {
    return outcomes.list().stream()
        .map(it ->
            it instanceof Outcome.Aborted(_, var problem)
                ? problem
                : ((Outcome.Failed) it).problem());
  }
}

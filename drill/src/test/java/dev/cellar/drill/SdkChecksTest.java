package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.drill.SdkStream.Images;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.net.SocketTimeoutException;
import java.util.List;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.awscore.exception.AwsErrorDetails;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.services.dynamodb.model.ConditionalCheckFailedException;
import software.amazon.awssdk.services.dynamodb.model.DynamoDbException;

/** The checks of the AWS SDK's workload each pass a sound history, and fail unsound ones. */
class SdkChecksTest {
  private static final SdkItem FIRST = new SdkItem("a", 1, 2, 2);
  private static final SdkItem SECOND = new SdkItem("a", 2, 5, 7);

  @Test
  void aStreamGivesEachChangeOnceAndInOrder() {
    List<Version> stored = List.of(FIRST.whole(), SECOND.whole());
    Images insert = new Images(SdkItem.absent("a"), FIRST);
    Images modify = new Images(FIRST, SECOND);

    assertThat(SdkStream.check(List.of(insert, modify), stored)).isEmpty();
    for (List<Images> wrong :
        List.of(
            List.of(insert),
            List.of(modify),
            List.of(modify, insert),
            List.of(insert, modify, modify),
            List.of(insert, new Images(SdkItem.absent("a"), SECOND)),
            List.of(insert, new Images(FIRST, new SdkItem("a", 2, 5, 8))))) {
      fails(SdkStream.check(wrong, stored), Check.STREAM);
    }
  }

  @Test
  void itemsFitTheChecksOfSumsAndTotals() {
    List<Version> halves = List.of(FIRST.account(), new SdkItem("b", 1, 2, -2).account());

    assertThat(Counters.checkSums(List.of(FIRST.whole(), SECOND.whole()))).isEmpty();
    fails(
        Counters.checkSums(List.of(FIRST.whole(), new SdkItem("a", 2, 5, 12).whole())),
        Check.PATCH);
    assertThat(Atomicity.check(List.of(halves), halves)).isEmpty();
    fails(Atomicity.check(List.of(halves.subList(0, 1)), halves), Check.ATOMIC);
    fails(Atomicity.check(List.of(), halves.subList(0, 1)), Check.ATOMIC);
  }

  @Test
  void onlyAFirstAttemptOrAConditionSaysThatNothingWasWritten() {
    assertThat(SdkClients.endingOf(error("ServiceUnavailable", 1))).isEqualTo(Ending.FAILED);
    assertThat(SdkClients.endingOf(error("ServiceUnavailable", 3))).isEqualTo(Ending.UNKNOWN);
    assertThat(SdkClients.endingOf(error("InternalServerError", 1))).isEqualTo(Ending.UNKNOWN);
    assertThat(
            SdkClients.endingOf(ConditionalCheckFailedException.builder().numAttempts(3).build()))
        .isEqualTo(Ending.REFUSED);
  }

  @Test
  void faultsExcuseOnlySomeErrors() {
    assertThat(SdkClients.excused(error("ServiceUnavailable", 3))).isTrue();
    assertThat(SdkClients.excused(SdkClientException.create("", new SocketTimeoutException())))
        .isTrue();
    assertThat(SdkClients.excused(error("ResourceNotFoundException", 1))).isFalse();
    assertThat(SdkClients.excused(SdkClientException.create("Unable to unmarshall"))).isFalse();
  }

  private static RuntimeException error(String code, int attempts) {
    return DynamoDbException.builder()
        .awsErrorDetails(AwsErrorDetails.builder().errorCode(code).build())
        .numAttempts(attempts)
        .build();
  }

  private static void fails(List<Violation> found, Check check) {
    assertThat(found).extracting(Violation::check).containsOnly(check);
  }
}

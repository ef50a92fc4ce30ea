package dev.cellar.drill;

import dev.cellar.history.ClientCall.Ending;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.awscore.client.builder.AwsSyncClientBuilder;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.http.urlconnection.ProxyConfiguration;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.model.ConditionalCheckFailedException;
import software.amazon.awssdk.services.dynamodb.model.DynamoDbException;
import software.amazon.awssdk.services.dynamodb.model.TransactionCanceledException;
import software.amazon.awssdk.services.dynamodb.streams.DynamoDbStreamsClient;

/**
 * Clients of the AWS SDK, with its own retries. Each calls one node, and reads no settings of this
 * machine. Hasty ones retry early and lose some answers, so that writes which took effect are sent
 * again.
 */
final class SdkClients {
  private static final Duration HASTE = Duration.ofMillis(700);
  private static final Duration PATIENCE = Duration.ofSeconds(12);
  private static final int ANSWERS_A_LOSS = 4;

  private static final Set<String> NOTHING_WRITTEN =
      Set.of(
          "ThrottlingException",
          "ServiceUnavailable",
          "ConditionalCheckFailedException",
          "TransactionCanceledException",
          "TransactionConflictException");

  private final Map<String, DynamoDbClient> patient = new ConcurrentHashMap<>();
  private final Map<String, DynamoDbClient> hasty = new ConcurrentHashMap<>();
  private final Map<String, DynamoDbStreamsClient> streams = new ConcurrentHashMap<>();
  private final AtomicLong answers = new AtomicLong();

  private final class AnswerLoss implements ExecutionInterceptor {
    @Override
    public void afterTransmission(Context.AfterTransmission context, ExecutionAttributes unused) {
      if (answers.incrementAndGet() % ANSWERS_A_LOSS == 0) {
        try {
          if (context.responseBody().isPresent()) {
            context.responseBody().get().close();
          }
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        throw RetryableException.create("the drill has lost the answer");
      }
    }
  }

  DynamoDbClient patient(String address) {
    return patient.computeIfAbsent(
        address, _ -> build(DynamoDbClient.builder(), address, PATIENCE));
  }

  DynamoDbClient hasty(String address) {
    return hasty.computeIfAbsent(
        address, _ -> build(DynamoDbClient.builder(), address, HASTE, new AnswerLoss()));
  }

  DynamoDbStreamsClient streams(String address) {
    return streams.computeIfAbsent(
        address, _ -> build(DynamoDbStreamsClient.builder(), address, PATIENCE));
  }

  long lostAnswers() {
    return answers.get() / ANSWERS_A_LOSS;
  }

  /** Whether faults or other writers can explain an error. */
  static boolean excused(Throwable e) {
    return switch (e) {
      case DynamoDbException refusal ->
          NOTHING_WRITTEN.contains(code(refusal)) || code(refusal).equals("InternalServerError");
      case RetryableException _ -> true;
      case SdkClientException _ ->
          e.getCause() instanceof IOException || e.getCause() instanceof UncheckedIOException;
      default -> false;
    };
  }

  /**
   * An error speaks only for the last attempt. But a retry of a write that took effect must not
   * fail its condition, and the drill's conditions never come true again.
   */
  static Ending endingOf(RuntimeException e) {
    return switch (e) {
      case ConditionalCheckFailedException _ -> Ending.REFUSED;
      case TransactionCanceledException canceled
          when canceled.cancellationReasons().stream()
              .anyMatch(it -> it.code().equals("ConditionalCheckFailed")) ->
          Ending.FAILED;
      case DynamoDbException refusal
          when NOTHING_WRITTEN.contains(code(refusal))
              && Integer.valueOf(1).equals(refusal.numAttempts()) ->
          Ending.FAILED;
      default -> Ending.UNKNOWN;
    };
  }

  private static String code(DynamoDbException refusal) {
    return String.valueOf(refusal.awsErrorDetails().errorCode());
  }

  private static <B extends AwsClientBuilder<B, C> & AwsSyncClientBuilder<B, C>, C> C build(
      B builder, String address, Duration timeout, ExecutionInterceptor... interceptors) {
    System.setProperty("aws.disableEc2Metadata", "true");
    return builder
        .endpointOverride(URI.create("http://" + address))
        .region(Region.US_EAST_1)
        .defaultsMode(DefaultsMode.LEGACY)
        .credentialsProvider(
            StaticCredentialsProvider.create(AwsBasicCredentials.create("drill", "drill")))
        .overrideConfiguration(it ->
            it.defaultProfileFile(ProfileFile.aggregator().build())
                .executionInterceptors(List.of(interceptors))
                .retryStrategy(
                    AwsRetryStrategy.standardRetryStrategy().toBuilder()
                        .circuitBreakerEnabled(false) // It would end retries in a long outage.
                        .build()))
        .httpClientBuilder(
            UrlConnectionHttpClient.builder()
                .connectionTimeout(timeout)
                .socketTimeout(timeout)
                .proxyConfiguration(
                    ProxyConfiguration.builder()
                        .useSystemPropertyValues(false)
                        .useEnvironmentVariablesValues(false)
                        .build()))
        .build();
  }
}

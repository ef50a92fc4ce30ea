package dev.cellar.cli.transfer;

import dev.cellar.error.ProblemException;
import java.net.URI;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.awscore.exception.AwsErrorDetails;
import software.amazon.awssdk.core.SdkSystemSetting;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.AwsProfileRegionProvider;
import software.amazon.awssdk.services.s3.LegacyMd5Plugin;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** The S3 client as the AWS_* variables describe it. It puts each failure into one line. */
final class BucketClient implements AutoCloseable {
  private static final int ATTEMPTS = 8;

  /** Ends an upload to a server that has stopped reading, which no socket's timeout does. */
  private static final Duration ATTEMPT_TIME = Duration.ofMinutes(5);

  private final DefaultCredentialsProvider keys = DefaultCredentialsProvider.builder().build();
  private final @Nullable URI endpoint;
  private final S3Client s3;
  private volatile List<String> secrets = List.of();

  BucketClient() {
    try {
      // Only a built client tells which endpoint the variables and the profile come to.
      try (S3Client plain = builder().build()) {
        endpoint = plain.serviceClientConfiguration().endpointOverride().orElse(null);
      }
      String host = endpoint == null ? null : endpoint.getHost();
      if (endpoint != null
          && (host == null
              || endpoint.getUserInfo() != null
              || !String.valueOf(endpoint.getScheme()).matches("https?"))) {
        throw badEndpoint();
      }
      s3 =
          builder()
              .forcePathStyle(host != null && !host.endsWith(".amazonaws.com"))
              .crossRegionAccessEnabled(host == null)
              .build();
    } catch (RuntimeException e) {
      // The SDK's words for a bad URL repeat it, with any password in it.
      String reason = String.valueOf(e.getMessage());
      throw reason.matches("(?is).*(\\bUR[IL]|endpoint|scheme).*")
          ? badEndpoint()
          : ProblemException.refused("the AWS settings cannot be used: " + line(reason));
    }
  }

  /** {@code what} is a verb and a place, such as {@code read s3://a/b}. */
  <T> T call(String what, Function<S3Client, T> request) {
    try {
      return request.apply(s3);
    } catch (SdkException | IllegalArgumentException e) {
      throw failure(what, describe(e));
    }
  }

  ProblemException failure(String what, String reason) {
    String at = endpoint == null ? "" : " at " + endpoint.getAuthority();
    String text = reason;
    for (String secret : secrets) {
      text = text.replace(secret, "***");
    }
    return ProblemException.unavailable("cannot " + what + at + ": " + line(text));
  }

  @Override
  public void close() {
    s3.close();
    keys.close();
  }

  private static ProblemException badEndpoint() {
    return ProblemException.refused(
        "AWS_ENDPOINT_URL and AWS_ENDPOINT_URL_S3 take a URL such as https://host:9000, with no keys in it");
  }

  /** Many servers know neither the newer checksums nor chunked bodies, so uploads carry an MD5. */
  private S3ClientBuilder builder() {
    return S3Client.builder()
        .httpClientBuilder(
            UrlConnectionHttpClient.builder().connectionTimeout(Duration.ofSeconds(5)))
        .region(region())
        .credentialsProvider(this::credentials)
        .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
        .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
        .addPlugin(LegacyMd5Plugin.create())
        .serviceConfiguration(it -> it.chunkedEncodingEnabled(false).expectContinueEnabled(false))
        .overrideConfiguration(it -> {
          it.apiCallAttemptTimeout(ATTEMPT_TIME);
          if (SdkSystemSetting.AWS_MAX_ATTEMPTS.getStringValue().isEmpty()) {
            it.retryStrategy(retry -> retry.maxAttempts(ATTEMPTS));
          }
        });
  }

  /** Other servers take any region, and AWS says which one a bucket is in. */
  private static Region region() {
    return Stream.of(
            SdkSystemSetting.AWS_REGION.getStringValue(),
            Optional.ofNullable(System.getenv("AWS_DEFAULT_REGION")))
        .flatMap(Optional::stream)
        .filter(it -> !it.isBlank())
        .findFirst()
        .map(Region::of)
        .orElseGet(() -> {
          try {
            return new AwsProfileRegionProvider().getRegion();
          } catch (SdkException _) {
            return Region.US_EAST_1;
          }
        });
  }

  private AwsCredentials credentials() {
    AwsCredentials found;
    try {
      found = keys.resolveCredentials();
    } catch (SdkException _) {
      // The SDK's account of each place that it tried can quote a credential process's output.
      throw ProblemException.refused(
          "found no keys for the bucket: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or"
              + " AWS_PROFILE to a profile that has keys or a credential_process that works");
    }
    secrets =
        found instanceof AwsSessionCredentials session
            ? List.of(found.secretAccessKey(), session.sessionToken())
            : List.of(found.secretAccessKey());
    return found;
  }

  private static String describe(RuntimeException failure) {
    if (failure instanceof S3Exception answer && answer.awsErrorDetails() != null) {
      AwsErrorDetails details = answer.awsErrorDetails();
      return "the server answered "
          + answer.statusCode()
          + (details.errorCode() == null ? "" : " " + details.errorCode())
          + (details.errorMessage() == null ? "" : " (" + details.errorMessage() + ")");
    }
    Throwable cause = failure;
    while (cause.getCause() != null) {
      cause = cause.getCause();
    }
    return (cause instanceof UnknownHostException ? "unknown host " : "")
        + Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
  }

  private static String line(String text) {
    String flat = text.replaceAll("[\\s\\p{Cntrl}]+", " ").strip();
    return flat.length() > 300 ? flat.substring(0, 300) + "..." : flat;
  }
}

package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cli.transfer.FaultyProxy.Fault;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Sends the backups to a prefix of their own on a SeaweedFS, through a proxy. */
abstract class BucketFixture extends BackupFixture {
  /** An extension runs before the clusters start, which they then do while the server warms up. */
  @RegisterExtension static final BeforeAllCallback LAUNCH = _ -> launch();

  static Seaweed weed;
  static FaultyProxy proxy;
  private static Map<String, String> settings;

  final String prefix = "each night+day/" + UUID.randomUUID() + "/";

  private static void launch() throws IOException {
    System.setProperty("aws.disableEc2Metadata", "true");
    weed = new Seaweed();
  }

  /** The SDK takes these properties for its variables, which a JVM cannot set for itself. */
  @BeforeAll
  static void startBucket() throws IOException {
    weed.awaitReady();
    proxy = new FaultyProxy(weed.port);
    settings =
        Map.of(
            "aws.endpointUrlS3",
            "http://127.0.0.1:" + proxy.port(),
            "aws.accessKeyId",
            Seaweed.KEY,
            "aws.secretAccessKey",
            Seaweed.SECRET,
            "aws.maxAttempts",
            "2");
    settings.forEach(System::setProperty);
    try (BucketClient idle = new BucketClient()) {
      assertThat(idle.failure("", "")).hasMessageContaining("127.0.0.1:" + proxy.port());
    }
  }

  @AfterAll
  static void stopBucket() throws IOException {
    settings.keySet().forEach(System::clearProperty);
    proxy.close();
    weed.close();
  }

  @BeforeEach
  void heal() {
    proxy.faults = _ -> Fault.NONE;
  }

  @Override
  String place() {
    return "s3://" + Seaweed.BUCKET + "/" + prefix;
  }

  List<String> keys() {
    return weed.keys(prefix);
  }

  /** Spoils every request that matches. */
  static void spoil(String request, Fault fault) {
    proxy.faults = it -> it.matches(request) ? fault : Fault.NONE;
  }
}

package dev.cellar.cli.transfer;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Ports;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/**
 * A SeaweedFS server on loopback that checks signatures, with one bucket. Its master refuses to
 * place data for its first 15 s, and no option shortens that. So a class shares one, and starts it
 * first.
 */
final class Seaweed implements AutoCloseable {
  static final String BUCKET = "backups";
  static final String KEY = "test-key";
  static final String SECRET = "test-secret-0123456789";

  final int port = Ports.pair();
  private final ChildProcess process;
  private final S3Client s3;

  Seaweed() throws IOException {
    Path home = Folders.temporary("weed");
    Path users =
        Files.writeString(
            home.resolve("s3.json"),
            """
            {"identities":[{"name":"test","actions":["Admin"],
              "credentials":[{"accessKey":"%s","secretKey":"%s"}]}]}
            """
                .formatted(KEY, SECRET));
    List<String> command = new ArrayList<>(List.of("weed", "-logtostderr", "server", "-s3"));
    command.addAll(List.of("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"));
    command.addAll(List.of("-dir=" + home, "-s3.config=" + users, "-master.peers=none"));
    command.addAll(List.of("-master.volumeSizeLimitMB=256", "-volume.max=32"));
    command.addAll(List.of("-volume.minFreeSpace=0", "-s3.port.iceberg=0"));
    for (String part : List.of("master", "volume", "filer", "s3")) {
      int first = part.equals("s3") ? port : Ports.pair();
      command.add("-" + part + ".port=" + first);
      command.add("-" + part + ".port.grpc=" + (first + 1));
    }
    command.add("-filer.localSocket=" + home.resolve("filer.sock"));
    command.add("-s3.localSocket=" + home.resolve("s3.sock"));
    process =
        ChildProcess.start(
            new ProcessBuilder(command).directory(home.toFile()), home.resolve("log"));
    s3 =
        S3Client.builder()
            .httpClientBuilder(UrlConnectionHttpClient.builder())
            .endpointOverride(URI.create("http://127.0.0.1:" + port))
            .forcePathStyle(true)
            .region(Region.US_EAST_1)
            .credentialsProvider(() -> AwsBasicCredentials.create(KEY, SECRET))
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .build();
  }

  void awaitReady() {
    Cluster.eventually()
        .ignoreExceptions()
        .failFast("weed ended as it started", () -> !process.isAlive())
        .untilAsserted(() -> {
          if (s3.listBuckets().buckets().isEmpty()) {
            s3.createBucket(it -> it.bucket(BUCKET));
          }
          // The very first put gets through. Later ones wait in ever longer pauses of the server's.
          for (int i = 0; i < 2; i++) {
            s3.putObject(
                it ->
                    it.bucket(BUCKET)
                        .key("ready")
                        .overrideConfiguration(call -> call.apiCallTimeout(Duration.ofSeconds(1))),
                RequestBody.fromBytes(new byte[4096]));
          }
        });
  }

  List<String> keys(String prefix) {
    return s3.listObjectsV2Paginator(it -> it.bucket(BUCKET).prefix(prefix)).contents().stream()
        .map(S3Object::key)
        .toList();
  }

  byte[] read(String key) {
    return s3.getObjectAsBytes(it -> it.bucket(BUCKET).key(key)).asByteArray();
  }

  void write(String key, byte[] content) {
    s3.putObject(it -> it.bucket(BUCKET).key(key), RequestBody.fromBytes(content));
  }

  void delete(String key) {
    s3.deleteObject(it -> it.bucket(BUCKET).key(key));
  }

  @Override
  public void close() {
    s3.close();
    process.kill();
  }
}

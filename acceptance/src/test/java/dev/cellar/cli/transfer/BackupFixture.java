package dev.cellar.cli.transfer;

import static dev.cellar.testkit.CommandResult.cellar;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.backup.BackupCall;
import dev.cellar.backup.BackupListener;
import dev.cellar.backup.BackupSummary;
import dev.cellar.backup.BackupWriter;
import dev.cellar.backup.ClusterLink;
import dev.cellar.backup.FolderStore;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Times;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Two SQLite shards to back up, one MySQL node to restore on, and a folder between them. */
abstract class BackupFixture {
  static final BackupListener QUIET =
      new BackupListener() {
        @Override
        public void begin(String task, long steps) {}

        @Override
        public void advance(long steps) {}

        @Override
        public void note(String remark) {}
      };

  static LocalCluster source;
  static LocalCluster target;
  static CellarClient client;

  @TempDir Path home;

  @BeforeAll
  static void start() {
    source = LocalCluster.unreplicated(2);
    target = LocalCluster.of(1, DatabaseServer.preferredEngine());
    client = CellarClient.connect(source.url());
  }

  @AfterAll
  static void stop() {
    client.close();
    source.close();
    target.close();
  }

  @AfterEach
  void dropEverything() {
    for (LocalCluster cluster : List.of(source, target)) {
      names(cluster).forEach(name -> cluster.http().delete("/v1/datastores/" + name).ok());
    }
  }

  Path folder() {
    return home.resolve("backup");
  }

  /** Where the commands keep the backup. */
  String place() {
    return folder().toString();
  }

  static Datastore create(String name, String settings) {
    source.create(name, settings);
    return client.datastore(name);
  }

  static List<String> names(Cluster cluster) {
    return cluster.http().list("/v1/datastores", "datastores").stream()
        .map(it -> it.path("name").asText())
        .toList();
  }

  static List<String> rows(int count) {
    return IntStream.range(0, count).mapToObj(i -> "row" + i).toList();
  }

  /** Writes the rows, and gives the time of the last of those writes. */
  static String put(Datastore datastore, List<String> rows, String body) {
    return Times.format(
        datastore
            .batch(rows.stream().map(row -> Operation.put(row, "c", Json.parse(body))).toList())
            .stream()
            .mapToLong(result -> result.written().position())
            .max()
            .orElseThrow());
  }

  /** Every version of the rows, with its position, time and expiry. */
  static List<JsonNode> history(Cluster cluster, String datastore, List<String> rows) {
    return rows.stream()
        .flatMap(row ->
            cluster.http().list(Http.cell(datastore, row, "c") + "/history", "cells").stream())
        .toList();
  }

  static List<String> export(Cluster cluster, String datastore) {
    return cellar("export", datastore, "--url", cluster.url()).ok().exportedCells();
  }

  /** Backs the source up, and gives the summary. */
  JsonNode backUp() {
    return Http.parse(tryBackUp(source).ok().out());
  }

  static BackupSummary backUp(ClusterLink link, Path folder) {
    return new BackupWriter(new FolderStore(folder), null).add(link, QUIET);
  }

  CommandResult tryBackUp(Cluster cluster) {
    return cellar("backup", place(), "--json", "--url", cluster.url());
  }

  CommandResult restore(Cluster cluster, String... options) {
    return cellar(
        Stream.concat(Stream.of("restore", place(), "--url", cluster.url()), Stream.of(options))
            .toArray(String[]::new));
  }

  /** A link that shows each call to a hook before it sends it. */
  static ClusterLink tapped(CellarClient to, Consumer<BackupCall<?>> hook) {
    return new ClusterLink() {
      @Override
      public <R> R send(BackupCall<R> call) {
        hook.accept(call);
        return new ClientLink(to).send(call);
      }
    };
  }

  /** A backup's file as text to search. */
  static String unpacked(String name, byte[] stored) throws IOException {
    InputStream in = new ByteArrayInputStream(stored);
    return new String(
        (name.endsWith(".gz") ? new GZIPInputStream(in) : in).readAllBytes(), ISO_8859_1);
  }

  static void assertRefused(CommandResult result, String... words) {
    assertThat(result.exitCode()).as(result.err()).isEqualTo(1);
    assertThat(result.err()).contains(words).doesNotContain("Exception");
  }
}

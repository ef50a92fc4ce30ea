package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random writes and every kind of read over HTTP, against a map of histories. */
class CellModelTest {
  private static final List<String> ROWS =
      List.of("a", "a|1", "a|2", "a0|1", "B", "m", "m|", "z|9", "é", "~");
  private static final List<String> COLUMNS = List.of("x", "y", "y ");

  private record Name(String row, String column) {}

  private record Version(long number, long position, String body) {}

  private final Map<Name, List<Version>> model =
      new TreeMap<>(
          Comparator.comparing((Name name) -> Bytes.utf8(name.row))
              .thenComparing(name -> Bytes.utf8(name.column)));

  static Stream<Named<DatabaseServer.Engine>> engines() {
    return Stream.concat(
        Stream.of(Named.of("SQLite", null)),
        DatabaseServer.engines().stream().map(engine -> Named.of(engine.toString(), engine)));
  }

  @ParameterizedTest
  @MethodSource("engines")
  void readsAgreeWithTheModel(DatabaseServer.Engine engine) {
    Random random = new Random(5);
    try (LocalCluster cluster = LocalCluster.of(1, engine)) {
      cluster.create(
          "t", "{\"partitioning\":\"range\",\"partitions\":5,\"shardKeyDelimiter\":\"|\"}");
      Http http = cluster.http();
      for (int step = 1; step <= 320; step++) {
        // One cell's history grows longer than a scan reads at once.
        write(
            http,
            step % 3 == 0
                ? new Name("m", "y")
                : new Name(pick(random, ROWS), pick(random, COLUMNS)),
            random.nextInt(5) == 0 ? null : "" + step);
        if (step % 40 == 0) {
          List<Long> positions =
              model.values().stream().flatMap(List::stream).map(Version::position).toList();
          checkScan(http, Long.MAX_VALUE, "", "\uffff", 1 + random.nextInt(9));
          checkScan(
              http,
              pick(random, positions),
              pick(random, ROWS),
              pick(random, ROWS),
              1 + random.nextInt(9));
          checkCell(http, pick(random, List.copyOf(model.keySet())), pick(random, positions));
          checkCell(http, new Name("m", "y"), pick(random, positions));
        }
      }
    }
  }

  private void write(Http http, Name name, String body) {
    String path = Http.cell("t", name.row, name.column);
    Http.Reply reply = body == null ? http.delete(path) : http.put(path, body);
    if (body == null && at(name, Long.MAX_VALUE) == null) {
      reply.problem(404, "cell-not-found");
      return;
    }
    List<Version> history = model.computeIfAbsent(name, _ -> new ArrayList<>());
    assertThat(reply.ok().json().get("version").asLong()).isEqualTo(history.size() + 1);
    history.add(new Version(history.size() + 1, reply.json().get("position").asLong(), body));
  }

  private void checkScan(Http http, long asOf, String from, String to, int limit) {
    String query =
        "?limit=%d&from=%s&to=%s%s"
            .formatted(
                limit,
                Http.encode(from),
                Http.encode(to),
                asOf == Long.MAX_VALUE ? "" : "&asOf=" + Times.format(asOf));
    assertThat(
            http.list("/v1/datastores/t/rows" + query, "cells").stream()
                .map(cell ->
                    cell.get("row").asText()
                        + "/"
                        + cell.get("column").asText()
                        + "="
                        + cell.get("body")))
        .as(query)
        .containsExactlyElementsOf(
            model.keySet().stream()
                .filter(name ->
                    Bytes.utf8(name.row).compareTo(Bytes.utf8(from)) >= 0
                        && Bytes.utf8(name.row).compareTo(Bytes.utf8(to)) < 0
                        && at(name, asOf) != null)
                .map(name -> name.row + "/" + name.column + "=" + at(name, asOf))
                .toList());
  }

  private void checkCell(Http http, Name name, long asOf) {
    String path = Http.cell("t", name.row, name.column);
    assertThat(
            http.list(path + "/history?limit=17", "cells").stream()
                .map(cell ->
                    new Version(
                        cell.get("version").asLong(),
                        cell.get("position").asLong(),
                        cell.has("deleted") ? null : cell.get("body").toString())))
        .containsExactlyElementsOf(model.get(name).reversed());
    Http.Reply then = http.get(path + "?asOf=" + Times.format(asOf));
    assertThat(then.status() == 404 ? null : then.ok().text()).isEqualTo(at(name, asOf));
  }

  private String at(Name name, long time) {
    List<Version> before =
        model.getOrDefault(name, List.of()).stream()
            .filter(version -> version.position <= time)
            .toList();
    return before.isEmpty() ? null : before.getLast().body;
  }

  private static <T> T pick(Random random, List<T> items) {
    return items.get(random.nextInt(items.size()));
  }
}

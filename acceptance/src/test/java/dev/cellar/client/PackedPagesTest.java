package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.PackedPages;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.ReplyReaders;
import dev.cellar.testkit.LocalCluster;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The client's packed pages say exactly what the JSON of the same request says. */
class PackedPagesTest {
  private static final List<String> NAMES = List.of("a", "b", "é\"\\\n😀", "k".repeat(300));
  private static final List<String> BODIES =
      List.of(
          "null", "1.10", " {\"n\":1}\n", "\"]}\"", "{\"n\":1,\"x\":\"" + "é".repeat(9000) + "\"}");

  @AutoClose private static LocalCluster cluster;
  @AutoClose private static CellarClient client;
  private static Datastore cells;

  @BeforeAll
  static void write() {
    cluster = LocalCluster.unreplicated(1);
    client = CellarClient.connect(cluster.url());
    client.createDatastore("cells", DatastoreOptions.NONE.partitions(2));
    cells = client.datastore("cells");
    cells.index("n").create(IndexOptions.on("a", "n"));
    Random random = new Random(4);
    for (int i = 0; i < 150; i++) {
      String row = NAMES.get(random.nextInt(NAMES.size()));
      String column = NAMES.get(random.nextInt(NAMES.size()));
      Json body = Json.parse(BODIES.get(random.nextInt(BODIES.size())));
      WriteOptions options =
          random.nextBoolean() ? WriteOptions.NONE : WriteOptions.NONE.ttl(Duration.ofDays(1));
      cells.atomically(
          List.of(Operation.put(row, column, body, options), Operation.put(row, "other", body)));
      if (random.nextInt(4) == 0) {
        cells.delete(row, column);
      }
    }
    cells.put("a", "a", Json.parse("{\"n\":1}"));
    cells.delete("a", "a");
    cells.put("a", "a", Json.parse("{\"n\":1}"));
    cells.put("erased", "a", Json.parse("1"));
    cells.erase("erased");
    LocalCluster.eventually().until(() -> cells.index("n").describe().ready());
  }

  @Test
  void scansAndRows() {
    assertThat(cells.scan(ScanOptions.ALL.pageSize(3)).stream())
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(cells(request("GET", "rows")));
    assertThat(cells.row("a").stream().toList())
        .isNotEmpty()
        .isEqualTo(cells(request("GET", "rows/a")));
  }

  @Test
  void histories() {
    assertThat(cells.history("a", "a", ScanOptions.ALL.pageSize(2)).stream().toList())
        .anyMatch(Cell::deleted)
        .anyMatch(cell -> cell.expires() != null)
        .isEqualTo(cells(request("GET", "rows/a/a/history")));
  }

  @Test
  void findsAndQueries() {
    Json where = Json.parse("{\"column\":\"a\",\"where\":{\"n\":1}}");
    assertThat(cells.index("n").query(Query.where("n", 1)).stream())
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(cells(request("POST", "find").body(where)));
    assertThat(cells.find(Where.eq("n", 1)).stream())
        .containsExactlyInAnyOrderElementsOf(
            cells(request("POST", "find").body(Json.parse("{\"where\":{\"n\":1}}"))));
  }

  @Test
  void changes() {
    ChangePage packed = cells.changes().withPrevious().read(From.START, 1000);
    ApiRequest request = request("GET", "changes?from=start&limit=1000&previous=true");
    ChangePage json = ReplyParser.read(client.call(request).bytes(), ReplyReaders::changePage);

    assertThat(packed.changes())
        .anyMatch(Change::previousUnavailable)
        .anyMatch(change -> change.previous() != null)
        .isEqualTo(json.changes());
    assertThat(packed.changes()).map(Change::op).contains(Change.Op.values());
    assertThat(packed.caughtUp()).isTrue();
    assertThat(cells.changes().read(From.START, 1).caughtUp()).isFalse();
  }

  @Test
  void onlyARequestThatAsksForItGetsAPackedPage() throws Exception {
    try (HttpClient http = HttpClient.newHttpClient()) {
      for (String path : List.of("rows", "changes?from=start")) {
        for (String accepted : List.of("*/*", "application/json", PackedPages.TYPE)) {
          URI uri = URI.create(cluster.url() + "/v1/datastores/cells/" + path);
          HttpRequest request = HttpRequest.newBuilder(uri).header("Accept", accepted).build();
          assertThat(http.send(request, HttpResponse.BodyHandlers.discarding()).headers().map())
              .containsEntry(
                  "content-type", List.of(accepted.equals("*/*") ? "application/json" : accepted));
        }
      }
    }
  }

  private static ApiRequest request(String method, String path) {
    return ApiRequest.at(method, "/v1/datastores/cells/" + path);
  }

  private static List<Cell> cells(ApiRequest request) {
    return ReplyParser.read(client.call(request).bytes(), ReplyReaders::cells).items();
  }
}

package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Json;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;

class ImportPropertiesTest {
  @Example
  void differentKeyFieldsNeverJoinAlike() {
    List<String> parts =
        List.of("a", "|", "\\", "a|", "|a", "a\\", "\\a", "\\|", "|\\", "\\\\", "||");
    assertThat(
            parts.stream()
                .flatMap(a -> parts.stream().map(b -> ParsedRecord.rowKey(List.of(a, b)))))
        .doesNotHaveDuplicates();
  }

  @Property(seed = "1", tries = 5000)
  void exactNumbersAreThoseOfJson(
      @ForAll @StringLength(max = 5) @Chars({'0', '1', '.', '-', '+', 'e', 'x'}) String text) {
    assertThat(FieldType.isExactNumber(text, Notation.PLAIN))
        .isEqualTo(FieldType.JSON.toJson(text, Notation.PLAIN) != null && !text.isEmpty());
  }

  @Example
  void bodiesAreTheSameOnlyIfTheirDigitsAre() {
    Json stored = Json.parse("{\"a\":1.10,\"b\":\"é\"}");
    assertThat(BatchStore.sameValue(stored, Json.parse("{ \"b\":\"\\u00e9\", \"a\":1.10 }")))
        .isTrue();
    assertThat(BatchStore.sameValue(stored, Json.parse("{\"a\":1.1,\"b\":\"é\"}"))).isFalse();
    assertThat(BatchStore.sameValue(Json.parse("1"), Json.parse("\"1\""))).isFalse();
    assertThat(BatchStore.sameValue(Json.parse("1"), Json.parse("1e99999999999"))).isFalse();
  }

  @Property(seed = "1", tries = 100)
  void seenKeysAgreeWithAMap(@ForAll List<@IntRange(max = 200) Integer> picks) throws IOException {
    Map<List<String>, ParsedRecord.Good> firsts = new HashMap<>();
    try (SeenKeys seen = new SeenKeys(picks.size())) {
      long line = 0;
      for (int pick : picks) {
        // The row and the column together always spell the same text.
        int cut = 1 + pick % 60;
        ParsedRecord.Good cell =
            new ParsedRecord.Good(++line, "x".repeat(cut), "x".repeat(61 - cut), Json.from(pick));
        assertThat(seen.add(cell))
            .isEqualTo(
                Optional.ofNullable(firsts.putIfAbsent(List.of(cell.row(), cell.column()), cell))
                    .map(first ->
                        new SeenKeys.Earlier(first.line(), first.body().equals(cell.body()))));
      }
    }
  }

  @Property(seed = "2", tries = 200)
  void anyTableComesBackAsItWasWritten(
      @ForAll("tables") List<List<String>> table, @ForAll @IntRange(max = 3) int separator)
      throws IOException {
    Path file = Files.createTempFile("table", ".csv");
    try {
      CSVFormat format =
          CSVFormat.RFC4180.builder().setDelimiter(CsvLayout.SEPARATORS.charAt(separator)).get();
      try (Writer out = Files.newBufferedWriter(file);
          CSVPrinter printer = new CSVPrinter(out, format)) {
        printer.printRecord("a", "id", "b");
        for (List<String> row : table) {
          printer.printRecord(row.get(0), "key", row.get(1));
        }
      }
      Records records =
          new CsvRecords(
              new TextFile(file, "table", UTF_8),
              List.of("id"),
              "BASE",
              new CsvRecords.Options(
                  FileFormat.CSV,
                  CsvLayout.SEPARATORS,
                  Map.of("*", FieldType.TEXT),
                  Notation.PLAIN));
      assertThat(records.survey(() -> {}).count()).isEqualTo(table.size());
      List<List<String>> read = new ArrayList<>();
      records.read(entry -> {
        var body = ((ParsedRecord.Good) entry).body().tree();
        read.add(List.of(body.get("a").asText(), body.get("b").asText()));
      });
      assertThat(read).isEqualTo(table);
    } finally {
      Files.delete(file);
    }
  }

  @Provide
  Arbitrary<List<List<String>>> tables() {
    return Arbitraries.of(",", ";", "\t", "|", "\"", "\n", "\r", " ", "\\", "é", "7", "id", "😀")
        .list()
        .ofMaxSize(5)
        .map(pieces -> String.join("", pieces))
        .list()
        .ofSize(2)
        .list()
        .ofMaxSize(6);
  }
}

package dev.cellar.cli.transfer.importing;

import static dev.cellar.testkit.CommandResult.cellar;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Json;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What files turn into, seen through {@code --dry-run}. An apostrophe stands for a quote. */
class ImportFormatsTest {
  private static final String CLEAN = "id,name,fare\n1,Ann,7.50\n2,Bo,3\n";
  private static final String ANN = "{'id':1,'name':'Ann','fare':7.50}";
  private static final String BO = "{'id':2,'name':'Bo','fare':3}";

  @TempDir Path folder;

  private CommandResult dryRun(byte[] content, String options) throws IOException {
    return dryRun(Files.write(folder.resolve("data"), content), options);
  }

  private CommandResult dryRun(String content, String options) throws IOException {
    return dryRun(content.replace('\'', '"').getBytes(UTF_8), options);
  }

  private static CommandResult dryRun(Path file, String options) {
    return cellar(
        Stream.concat(
                Stream.of("import", "d", file.toString(), "--dry-run"),
                Stream.of(options.split(" ")).filter(word -> !word.isEmpty()))
            .toArray(String[]::new));
  }

  private static List<String> bodies(CommandResult result) {
    return result
        .out()
        .lines()
        .map(line ->
            line.substring(line.indexOf("\"body\":") + 7, line.length() - 1).replace('"', '\''))
        .toList();
  }

  private static List<String> rows(CommandResult result) {
    return result.out().lines().map(line -> Json.parse(line).tree().get("row").asText()).toList();
  }

  static Stream<Arguments> savedForms() {
    return Stream.of(
        arguments("clean", CLEAN),
        arguments("byte order mark", "\uFEFF" + CLEAN),
        arguments("CRLF", CLEAN.replace("\n", "\r\n")),
        arguments("CR", CLEAN.replace("\n", "\r")),
        arguments("no last line end", CLEAN.strip()),
        arguments("semicolons", CLEAN.replace(',', ';')),
        arguments("tabs", CLEAN.replace(',', '\t')),
        arguments("blank lines", "\n" + CLEAN.replace("\n", "\n  \n,,\n\n")),
        arguments("spaces", CLEAN.replace(",", " , ")),
        arguments("all quoted", "'id ','name','fare'\n'1','Ann','7.50'\n'2','Bo','3'\n"),
        arguments("trailing separators", CLEAN.replace("\n", ",\n")),
        arguments("trailing separators below the header", "id,name,fare\n1,Ann,7.50,\n2,Bo,3,\n"),
        arguments("title", "'March' trips, by id\n\n" + CLEAN),
        arguments("title that is the key", "ID,,\n" + CLEAN),
        arguments("export details", "Sorted by,id\nRows,2\n" + CLEAN),
        arguments("Excel's separator line", "sep=;\n" + CLEAN.replace(',', ';')),
        arguments("joined files", "id,name,fare\n1,Ann,7.50\n\uFEFFid,name,fare\n2,Bo,3\n"),
        arguments("JSON Lines", "\uFEFF" + ANN + "\r\n \r\n" + BO),
        arguments("JSON Lines with commas", ANN + ",\n" + BO + ",\n"),
        arguments("JSON array", "[" + ANN + ",\n" + BO.replace(",", " ,\n ") + "]\n"),
        arguments("indented objects", (ANN + "\n" + BO).replace("{", "{\n  ")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("savedForms")
  void importsLikeACleanFile(String form, String content) throws IOException {
    CommandResult result = dryRun(content, "--key id").ok();
    assertThat(bodies(result)).as(form).containsExactly(ANN, BO);
    assertThat(rows(result)).containsExactly("1", "2");
  }

  @ParameterizedTest(name = "{0} {1} {2}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1.10  | 9007199254740993               | ``               | 1.10   | 9007199254740993
          -0    | 123456789012345678901234567890 | ``               | -0     | 123456789012345678901234567890
          5     | ``                             | ``               | 5      | null
          x     | ``                             | ``               | 'x'    | ''
          5     | 007                            | ``               | '5'    | '007'
          5     | +49                            | ``               | '5'    | '+49'
          5     | NaN                            | ``               | '5'    | 'NaN'
          5     | 12E3456                        | ``               | '5'    | '12E3456'
          5     | ' 6'                           | ``               | '5'    | ' 6'
          5     | 1,5                            | --type v=text    | '5'    | '1,5'
          5     | 1,50                           | --decimal-comma  | 5      | 1.50
          1.234 | 1,5                            | --decimal-comma  | '1.234'| '1,5'
          true  | false                          | ``               | 'true' | 'false'
          TRUE  | no                             | --type v=boolean | true   | false
          007   | +.50                           | --type V=number  | 7      | 0.50
          5     | 6                              | --type v=text    | '5'    | '6'
          [1]   | {}                             | --type v=json    | [1]    | {}
          """)
  void aColumnHasOneTypeThatLosesNothing(
      String first, String second, String options, String firstJson, String secondJson)
      throws IOException {
    assertThat(bodies(dryRun("k;v\na;" + first + "\nb;" + second, "--key k " + options).ok()))
        .containsExactly("{'k':'a','v':" + firstJson + "}", "{'k':'b','v':" + secondJson + "}");
  }

  @Test
  void theLastValueOfALongFileStillDecidesTheType() throws IOException {
    StringBuilder csv = new StringBuilder("k,v\n");
    for (int i = 0; i < 3000; i++) {
      csv.append(i).append(",1\n");
    }
    CommandResult result = dryRun(csv + "3000,n/a\n", "--key k").ok();
    assertThat(bodies(result).getFirst()).isEqualTo("{'k':0,'v':'1'}");
    assertThat(result.err()).contains("\"v\" is stored as text, because line 3002 has \"n/a\"");
  }

  @Test
  void badRowsAndRepeatedKeysAreReportedByLine() throws IOException {
    String csv =
        "Title\nid,note,n\n1,'two\nlines',1\n\n2,Lee, Al,\n,x,oops\n1,other,2\n3,y,3\n3,y,3\n4\n";
    CommandResult result = dryRun(csv, "--key id");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(bodies(result))
        .containsExactly("{'id':1,'note':'two\\nlines','n':1}", "{'id':3,'note':'y','n':3}");
    assertThat(result.err())
        .contains(
            "the header is on line 2",
            "line 6: the header has 3 fields and this record 4",
            "line 7: the key field \"id\" is empty",
            "line 8: the key \"1\" repeats that of line 3 with another body",
            "line 10: the key \"3\" repeats that of line 9, with the same body",
            "line 11: the header has 3 fields and this record 1");
  }

  @Test
  void aBadLineOfJsonSpoilsNoOther() throws IOException {
    String deep = "{'id':5,'a':" + "[".repeat(256) + "]".repeat(256) + "}";
    String lines =
        String.join(
            "\n",
            "{'id':1,",
            ANN,
            "7",
            "{'id':null}",
            "{'x':1}",
            "{'id':3,'id':4}",
            deep,
            BO + BO,
            BO);
    CommandResult result = dryRun(lines, "--key id");
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(bodies(result)).containsExactly(ANN, BO);
    assertThat(result.err())
        .contains(
            "line 1: malformed JSON",
            "line 3: the record is not a JSON object",
            "line 4: the key field \"id\" is empty",
            "line 5: the key field \"id\" is missing",
            "line 6: the field \"id\" occurs twice",
            "line 7: the body nests deeper",
            "line 8: more follows");
  }

  @Test
  void keysMayBeNestedJoinedAndSpelledLoosely() throws IOException {
    assertThat(rows(dryRun("{'a':{'b':1.10},'c':'x|y\\\\'}", "--key a.b,c").ok()))
        .containsExactly("1.10|x\\|y\\\\");
    assertThat(rows(dryRun("Trip ID,n\na|b,1\n", "--key trip_id").ok())).containsExactly("a|b");
  }

  @Test
  void anExportIsReadBackAsItIs() throws IOException {
    String export =
        """
        {"row":"a|\\n","column":"NOTES","version":1,"body":"caf\\u00e9 \\ud83d"}
        {"row":"a|\\n","column":"BASE","version":1,"body":[1.10, {"row" : 2}]}
        {"row":"b","column":"BASE","version":1,"body":null}
        {"row":"b","column":"HALF","version":1,"body":{"\\ud83d":1,"\\ud83d\\ude00":2}}
        {"row":"c","column":"BASE","version":1,"body":-0.0}
        """;
    assertThat(dryRun(export, "").ok().out()).isEqualTo(export);
    assertThat(dryRun("", "--partial").ok().out()).isEmpty();
  }

  static Stream<Arguments> brokenFiles() {
    return Stream.of(
        arguments("", "--key id", "the file is empty"),
        arguments(CLEAN, "", "--key must name the fields"),
        arguments(CLEAN, "--key trip", "line 1 has \"id\", \"name\", \"fare\""),
        arguments(CLEAN, "--key id --type tip=number", "--type tip fits no field"),
        arguments(CLEAN, "--key id --type fare=money", "not 'money'"),
        arguments(CLEAN, "--key id --type name=number", "line 2: \"name\" is \"Ann\""),
        arguments(CLEAN, "--key id --column=", "a column name must be"),
        arguments("id,a,a\n1,2,3\n", "--key id", "two columns are named \"a\""),
        arguments(CLEAN + "3,'Cy,1\n4,Di,2\n", "--key id", "line 4: a quoted value is not closed"),
        arguments("[" + ANN + ",\n" + BO, "--key id", "line 2: malformed JSON: it ends too early"),
        arguments("[" + ANN + ",\n{'id':1 2}]", "--key id", "line 2: malformed JSON"),
        arguments("{'trips':[" + ANN + "]}", "--key id", "the record has \"trips\""),
        arguments("{'row':'a','column':'b','body':1,'mine':2}", "", "not a line of an export"),
        arguments(ANN, "--key id --type id=text", "this is JSON"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("brokenFiles")
  void aBrokenFileGetsOneLineAndNoCells(String content, String options, String cause)
      throws IOException {
    assertRefused(dryRun(content, options), cause);
  }

  @Test
  void otherEncodingsAreNamed() throws IOException {
    String accented = CLEAN.replace("Bo", "Zoë");
    assertRefused(dryRun(accented.getBytes(ISO_8859_1), "--key id"), "line 3: this is not UTF-8");
    assertThat(bodies(dryRun(CLEAN.getBytes(UTF_16), "--key id").ok())).containsExactly(ANN, BO);
    assertRefused(dryRun(CLEAN.getBytes(UTF_16LE), "--key id"), "UTF-16");
  }

  @Test
  void anEndlessRecordIsCutOff() throws IOException {
    assertRefused(
        dryRun(ANN + "\n" + "x".repeat(18 << 20), "--key id"), "line 2: the record is larger than");
  }

  @Test
  void csvSpectrumGivesItsExpectedValues() throws IOException {
    Path spectrum = Folders.sharedData("conformance/csv-spectrum");
    try (Stream<Path> files = Files.list(spectrum.resolve("csvs"))) {
      assertThat(files.toList())
          .isNotEmpty()
          .allSatisfy(csv -> {
            String name = csv.getFileName().toString().replace(".csv", ".json");
            JsonNode expected =
                Json.parse(Files.readAllBytes(spectrum.resolve("json/" + name))).tree();
            String key = expected.get(0).fieldNames().next();
            assertThat(dryRun(csv, "--type *=text --key " + key).ok().out().lines())
                .map(line -> Json.parse(line).tree().get("body"))
                .containsExactlyElementsOf(expected);
          });
    }
  }

  private static void assertRefused(CommandResult result, String cause) {
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).contains(cause);
  }
}

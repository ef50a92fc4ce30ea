package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.cellar.cli.CommandException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

/** Files as other programs write them. An apostrophe stands for a quote, and a tilde for a tab. */
class FileKindsTest {
  private static final String SWALLOWING = "id~t~y\n1~'Open~1\n2~Between~2\n3~12'~3\n";
  private static final String DUMP = "id~a~n\n1~x\\ny\\\nz\\\\N\\0~\\N\n2~\\N~5\n3~NULL~6\n";
  private static final String GERMAN = "id;n\n1;1.250\n2;980\n";
  private static final String GROUPED = "id,n\n1,'6,718'\n2,776\n";
  private static final String WRAPPED = "{'n':[2],'data':{'all':[{'id':1},{'id':2}],'x':{'id':3}}}";
  private static final String MONGO = "{'id':1,'n':{'$numberLong':'9007199254740993'}}";
  private static final String FIRST = "{'row':'a','column':'c','body':1,'export':{'line':1}}\n";
  private static final String THIRD = "{'row':'b','column':'c','body':3,'export':{'line':3}}\n";

  @TempDir Path folder;

  private static byte[] bytes(String content) {
    return content.replace('\'', '"').replace('~', '\t').getBytes(UTF_8);
  }

  /** The bodies and the reasons for leaving records out, with spaces between them. */
  private String read(byte[] content, String options) throws IOException {
    ImportCommand command = new ImportCommand();
    new CommandLine(command)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .parseArgs(("d " + options).split(" "));
    Records records =
        command.file.open(Files.write(folder.resolve("f"), content), "f", command.keys, null);
    long count = records.survey(() -> {}).count();
    List<String> found = new ArrayList<>();
    records.read(record ->
        found.add(
            switch (record) {
              case ParsedRecord.Good good -> good.body().text().replace('"', '\'');
              case ParsedRecord.Bad bad -> bad.outcome() + "@" + bad.line();
            }));
    assertThat(found).hasSize((int) count);
    return String.join(" ", found);
  }

  static Stream<Arguments> readable() {
    return Stream.of(
        arguments(
            SWALLOWING,
            "--format tsv",
            "{'id':1,'t':'\\'Open','y':1} {'id':2,'t':'Between','y':2} {'id':3,'t':'12\\'','y':3}"),
        arguments(
            SWALLOWING, "--format csv", "{'id':1,'t':'Open\\t1\\n2\\tBetween\\t2\\n3\\t12','y':3}"),
        arguments("id~t\n1~'Big' nut\n", "", "{'id':1,'t':'\\'Big\\' nut'}"),
        arguments(
            "id~t\n1~'Never closed\n2~x\n", "", "{'id':1,'t':'\\'Never closed'} {'id':2,'t':'x'}"),
        arguments("'id'~'t'\r\n1~'a, ''b''\nc'\r\n", "", "{'id':1,'t':'a, \\'b\\'\\nc'}"),
        arguments("id~t\n1~C:\\temp\\Docs\n", "", "{'id':1,'t':'C:\\\\temp\\\\Docs'}"),
        arguments(
            DUMP,
            "--format mysql",
            "{'id':1,'a':'x\\ny\\nz\\\\N\\u0000','n':null} {'id':2,'a':null,'n':5} {'id':3,'a':'NULL','n':6}"),
        arguments("id~a\r\n1~\\N\r\n\\N~x\r\n", "--format mysql", "{'id':1,'a':null} BAD@3"),
        arguments(
            "id,a\n1,'x,\\'y'\n2,\\N\n",
            "--format mysql",
            "{'id':1,'a':'x,\\'y'} {'id':2,'a':null}"),
        arguments(GERMAN, "--thousands .", "{'id':1,'n':1250} {'id':2,'n':980}"),
        arguments(GERMAN, "--type n=number", "{'id':1,'n':1.250} {'id':2,'n':980}"),
        arguments("id;n;m\n1;1.250;0.5\n", "", "{'id':1,'n':1.250,'m':0.5}"),
        arguments("id,n\n1,1.250\n2,3.000\n", "", "{'id':1,'n':1.250} {'id':2,'n':3.000}"),
        arguments(GROUPED, "--thousands ,", "{'id':1,'n':6718} {'id':2,'n':776}"),
        arguments(GROUPED, "--decimal-comma", "{'id':1,'n':6.718} {'id':2,'n':776}"),
        arguments("id;n\n1;12,34,567.5\n", "--thousands ,", "{'id':1,'n':1234567.5}"),
        arguments("id;n\n1;1,5\n", "--thousands ,", "{'id':1,'n':'1,5'}"),
        arguments(
            "id;n\n1;1\u00A0234,5\n", "--thousands space --decimal-comma", "{'id':1,'n':1234.5}"),
        arguments("id;n\n1;555 123 456\n", "", "{'id':1,'n':'555 123 456'}"),
        arguments(
            "id,n\n1,(2.5)\n2,3-\n3,\u22124\n4,\uFF15\n",
            "--type n=number",
            "{'id':1,'n':-2.5} {'id':2,'n':-3} {'id':3,'n':-4} {'id':4,'n':5}"),
        arguments("id,n\n1,2\nid,n\n", "", "{'id':1,'n':2} HEADER@3"),
        arguments(
            "{'id': 1, 'p': [\n{'id': 11}\n]} {'id':\n2}", "", "{'id':1,'p':[{'id':11}]} {'id':2}"),
        arguments("{'id':1}\n[{'id':2}]\n", "", "{'id':1} BAD@2"),
        arguments(
            "{'id':1}\n{'id':2,'a':\n{'id':3}\n", "--format jsonl", "{'id':1} BAD@2 {'id':3}"),
        arguments(WRAPPED + WRAPPED, "--records data.all", "{'id':1} {'id':2} {'id':1} {'id':2}"),
        arguments(MONGO, "--format mongodb", "{'id':1,'n':9007199254740993}"),
        arguments(MONGO, "--format json", MONGO),
        arguments(
            MONGO
                + "\n{'id':{'$oid':'ab'},'t':[{'$date':{'$numberLong':'-1'}},{'$date':'2026-01-02T04:00:00+01:00'}]}\n{'id':3,'n':{'$numberDouble':'NaN'}}",
            "",
            "{'id':1,'n':9007199254740993} {'id':'ab','t':['1969-12-31T23:59:59.999Z','2026-01-02T03:00:00.000Z']} BAD@3"),
        arguments(
            "{'Item':{'id':{'S':'a'},'m':{'M':{'l':{'L':[{'N':'1.10'},{'NULL':true}]}}},'s':{'NS':['2']}}}\n{'id':'b'}",
            "",
            "{'id':'a','m':{'l':[1.10,null]},'s':[2]} BAD@2"),
        arguments("{'Items':[{'id':{'N':'7'}}],'Count':1}", "--records Items", "{'id':7}"));
  }

  @ParameterizedTest(name = "{index} {1}")
  @MethodSource("readable")
  void readsTheOneMeaning(String content, String options, String expected) throws IOException {
    assertThat(read(bytes(content), "--key id " + options)).isEqualTo(expected);
  }

  static Stream<Arguments> doubtful() {
    return Stream.of(
        arguments(
            SWALLOWING,
            "line 2 has a quote that takes in tabs and further lines; pass --format tsv"),
        arguments("id~t\n1~'two\nlines'\n2~'cut", "line 4: a quoted value is not closed"),
        arguments("id~t\n1~'a ''b'''\n2~'cut", "line 3: a quoted value is not closed"),
        arguments(DUMP, "pass --format mysql"),
        arguments("id~t\n1~two\\nlines\n", "pass --format mysql"),
        arguments("id,t\n1,\\N\n", "pass --format mysql"),
        arguments(GERMAN, "1250 with --thousands . or 1.250 with --type n=number"),
        arguments(GERMAN.replace(';', ','), "1250 with --thousands ."),
        arguments(
            GROUPED,
            "6.718 with --decimal-comma or 6718 with --thousands , or text with --type n=text"),
        arguments("id;n\n1;12,5\n", "which is 12.5 with --decimal-comma or text"),
        arguments("id;n\n1;1.234,5\n2;7\n", "which is 1234.5 with --thousands . or text"),
        arguments("id,n\n1,4\n2,(2.5)\n", "which is -2.5 with --type n=number or text"),
        arguments("id,n\n1,4\nTotal,4\n", "line 3 looks like a row of totals"),
        arguments("{'id':1,'p':[\n{'id':11},\n{'id':12}\n", "--format jsonl"),
        arguments("{'id':1 'p':{'a':1,\n'b':\n{'id':12}\n}}", "line 1: malformed JSON"),
        arguments(WRAPPED, "pass --records data.all"),
        arguments(MONGO, "--format mongodb for plain values, or --format json"),
        arguments("PK\3\4", "workbook"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("doubtful")
  void refusesAFileWithTwoMeanings(String content, String advice) {
    assertRefused(bytes(content), "--key id", advice);
  }

  @Test
  void aPathOfRecordsMustExist() {
    assertRefused(bytes(WRAPPED), "--key id --records all", "has no --records all");
  }

  @Test
  void anExportWithoutItsLastLineIsRefused() throws IOException {
    assertRefused(bytes(""), "", "the export failed");
    assertRefused(bytes(FIRST), "", "lacks its last line");
    assertRefused(bytes(FIRST + THIRD.substring(0, 30)), "", "lacks its last line");
    String last = THIRD.replace("'line':3", "'line':3,'last':true");
    String later = FIRST.replace("'line':1", "'line':7");
    assertRefused(bytes(later), "", "lacks its last line");
    assertRefused(bytes(FIRST + later), "", "lacks its last line");
    assertRefused(bytes(FIRST + last + later), "", "lacks its last line");
    assertThat(read(bytes(FIRST), "--partial")).isEqualTo("1");
    assertThat(read(bytes(FIRST + last), "")).isEqualTo("1 3");
    assertThat(read(bytes("{'row':'a','column':'c','version':3,'body':1}"), "")).isEqualTo("1");
  }

  @Test
  void aByteOrderMarkOrTheOptionGivesTheEncoding() throws IOException {
    String table = "id;t\r\n1;Zoë €\r\n";
    String body = "{'id':1,'t':'Zoë €'}";
    for (String encoding : List.of("UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE")) {
      assertThat(read(("\uFEFF" + table).getBytes(Charset.forName(encoding)), "--key id"))
          .isEqualTo(body);
    }
    byte[] windows = table.getBytes(Charset.forName("windows-1252"));
    assertRefused(
        windows, "--key id", "line 2: this is not UTF-8; name its encoding, as in --encoding");
    assertRefused(windows, "--key id --encoding ascii", "line 2: this is not US-ASCII");
    assertRefused(windows, "--key id --encoding ansi", "not 'ansi'");
    assertThat(read(windows, "--key id --encoding windows-1252")).isEqualTo(body);
  }

  @Test
  void gzipIsUnpackedUnlessItIsCut() throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(packed)) {
      out.write(bytes("{'id':1}\n"));
    }
    assertThat(read(packed.toByteArray(), "--key id")).isEqualTo("{'id':1}");
    assertRefused(Arrays.copyOf(packed.toByteArray(), packed.size() - 3), "--key id", "cut short");
  }

  /** The files are long enough for records to start and end at the edges of the parser's buffer. */
  @Test
  void anyLayoutOfLinesGivesTheSameRecords() throws IOException {
    Random random = new Random(1);
    List<String> spaces = List.of("", "", "", " ", "\n", "\r\n", "\n  ");
    List<String> records =
        IntStream.range(0, 4000)
            .mapToObj(i ->
                "{_'id'_:_%d_,_'p':[_{'id':1.10}_,'%s \\' }'_]_}".formatted(i, "é".repeat(i % 7)))
            .toList();
    String expected = String.join(" ", records).replace("_", "");
    Map<String, String> forms =
        Map.of(
            "", String.join("_", records),
            "--format json", "[" + String.join("_,_", records) + "]",
            "--records r",
                "{'x':["
                    + String.join(",", records)
                    + "],'r':_["
                    + String.join(",_", records)
                    + "]}");
    for (Map.Entry<String, String> form : new TreeMap<>(forms).entrySet()) {
      String text =
          Pattern.compile("_")
              .matcher(form.getValue())
              .replaceAll(_ -> spaces.get(random.nextInt(spaces.size())));
      assertThat(read(bytes(text), "--key id " + form.getKey())).isEqualTo(expected);
    }
  }

  private void assertRefused(byte[] content, String options, String cause) {
    assertThatThrownBy(() -> read(content, options))
        .isInstanceOf(CommandException.class)
        .hasMessageContaining(cause);
  }
}

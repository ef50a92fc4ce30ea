package dev.cellar.cli.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cli.Terminal;
import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CsvExportTest {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final PrintStream stream = new PrintStream(out, true, UTF_8);
  private final CsvExport export =
      new CsvExport(new Terminal(InputStream.nullInputStream(), stream, stream, false));

  private static Iterator<Cell> cells(String row, String... bodies) {
    return Stream.of(bodies)
        .map(body -> new Cell(row, "c", 1, 1, Json.parse(body.replace('`', '"')), false, null))
        .iterator();
  }

  private List<String> lines() {
    return out.toString(UTF_8).replace('"', '`').lines().toList();
  }

  @Test
  void noTextBecomesAFormulaAndNumbersStayNumbers() throws IOException {
    export.print(cells("=A1", "{`@h`:`+1`,`b`:` -2`,`c`:-2.50,`d`:`\\t=1`,`e`:`a\\`,=1`}"));
    assertThat(lines())
        .containsExactly(
            "`row`,`column`,`'@h`,`b`,`c`,`d`,`e`",
            "`'=A1`,`c`,`'+1`,`' -2`,-2.50,`'\t=1`,`a``,=1`");
  }

  @Test
  void everyFieldOfAnyBodyHasAColumn() throws IOException {
    export.print(cells("r", " {`row`:null}", "{`b`:[1,\n 2]}", "true"));
    assertThat(lines())
        .containsExactly(
            "`_row`,`column`,`row`,`b`,`body`",
            "`r`,`c`,,,",
            "`r`,`c`,,`[1,2]`,",
            "`r`,`c`,,,true");
  }

  @Test
  void pathsReachAsInAQuery() {
    export.print(
        cells("r", "{`a`:{`b`:1e400},`l`:[{`x`:1},{},{`x`:2}]}", "{`a.b`:2}"),
        List.of("a.b", "a\\.b", "l.x"));
    assertThat(lines()).endsWith("`r`,`c`,1e400,,`[1,2]`", "`r`,`c`,2,2,");
  }
}

package dev.cellar;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The API's table of errors must list exactly the codes that users can get. */
class ErrorTableTest {
  private static final Path PAGE = Path.of(System.getProperty("cellar.root"), "docs", "api.md");
  private static final Pattern ROW = Pattern.compile("(?m)^\\| (\\d{3}) \\| (.*?) \\|");
  private static final EnumSet<ErrorCode> BETWEEN_NODES =
      EnumSet.of(ErrorCode.NOT_LEADER, ErrorCode.WRONG_SHARD, ErrorCode.CLAIMS_NEEDED);

  @Test
  void listsEachCodeOnceWithItsStatus() throws IOException {
    List<String> listed =
        ROW.matcher(Files.readString(PAGE))
            .results()
            .flatMap(row -> Stream.of(row.group(2).split(", ")).map(it -> row.group(1) + " " + it))
            .toList();
    assertThat(listed)
        .containsExactlyInAnyOrderElementsOf(
            EnumSet.complementOf(BETWEEN_NODES).stream()
                .map(code -> "%d `%s`".formatted(code.status(), code.wireName()))
                .toList());
  }
}

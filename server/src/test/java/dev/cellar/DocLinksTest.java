package dev.cellar;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every relative link in the manual must lead to a file, and to a heading if it names one. */
class DocLinksTest {
  private static final Path ROOT = Path.of(System.getProperty("cellar.root"));
  private static final Pattern FENCED = Pattern.compile("(?ms)^ *```.*?^ *```$");
  private static final Pattern CODE_SPAN = Pattern.compile("`[^`\n]*`");
  private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?![a-z]+:)([^)\\s]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");

  @Test
  void everyLinkResolves() throws IOException {
    List<String> broken = new ArrayList<>();
    for (String folder : List.of(".", "docs", "examples")) {
      for (Path page : pagesIn(folder)) {
        brokenLinks(page).forEach(link -> broken.add(page.getFileName() + " -> " + link));
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void theReadmeLinksToEveryPage() throws IOException {
    assertThat(links(ROOT.resolve("README.md")))
        .containsAll(pagesIn("docs").stream().map(page -> "docs/" + page.getFileName()).toList());
  }

  @Test
  void findsMissingFilesAndHeadings(@TempDir Path folder) throws IOException {
    Files.writeString(folder.resolve("other.md"), "# The `ttl`, at last\n## Twice\n## Twice\n");
    Path page =
        Files.writeString(
            folder.resolve("page.md"),
            """
            # Top
            [a](#top) [`b`](other.md#the-ttl-at-last) [c](other.md#twice-1) [d](https://example.com)
            [e](gone.md) [f](other.md#top) [g](#comment) `[h](code.md)`
            ```sh
            # comment
            ```
            """);
    assertThat(brokenLinks(page)).containsExactly("gone.md", "other.md#top", "#comment");
  }

  private static List<Path> pagesIn(String folder) throws IOException {
    try (Stream<Path> files = Files.list(ROOT.resolve(folder))) {
      List<Path> pages = files.filter(file -> file.toString().endsWith(".md")).sorted().toList();
      assertThat(pages).as("pages in %s", folder).isNotEmpty();
      return pages;
    }
  }

  private static List<String> brokenLinks(Path page) throws IOException {
    List<String> broken = new ArrayList<>();
    for (String link : links(page)) {
      String[] parts = link.split("#", 2);
      Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
      if (!Files.exists(target) || (parts.length == 2 && !anchors(target).contains(parts[1]))) {
        broken.add(link);
      }
    }
    return broken;
  }

  private static List<String> links(Path page) throws IOException {
    return found(RELATIVE_LINK, CODE_SPAN.matcher(prose(page)).replaceAll(""));
  }

  /** The anchors that GitHub gives to a page's headings. It numbers those that repeat. */
  private static Set<String> anchors(Path page) throws IOException {
    Set<String> anchors = new HashSet<>();
    for (String heading : found(HEADING, prose(page))) {
      String slug = heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
      String anchor = slug;
      for (int repeat = 1; !anchors.add(anchor); repeat++) {
        anchor = slug + "-" + repeat;
      }
    }
    return anchors;
  }

  private static String prose(Path page) throws IOException {
    return FENCED.matcher(Files.readString(page)).replaceAll("");
  }

  private static List<String> found(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(it -> it.group(1)).toList();
  }
}

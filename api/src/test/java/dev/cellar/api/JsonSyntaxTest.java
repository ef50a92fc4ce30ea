package dev.cellar.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class JsonSyntaxTest {
  /** Indexes and patches match members by name, so a name must never be changed by its mask. */
  @Property(seed = "1")
  void namesComeBackWholeWithAnyMixOfSurrogates(@ForAll("names") List<String> names) {
    String text =
        names.stream()
            .map(name -> escaped(name) + " :" + escaped(name))
            .collect(Collectors.joining(",", "{", "}"));
    List<String> read =
        JsonSyntax.read(
            text.getBytes(UTF_8),
            parser -> {
              List<String> found = new ArrayList<>();
              for (String name; (name = parser.nextFieldName()) != null; ) {
                assertThat(parser.nextTextValue()).isEqualTo(name);
                found.add(name);
              }
              return found;
            });
    assertThat(read).isEqualTo(names);
  }

  @Provide
  Arbitrary<List<String>> names() {
    return Arbitraries.of(
            "a", "\"", "\\", "\u00e9", "\ud7ff", "\ud83d", "\ude00", "\ud83d\ude00", "\uc83d")
        .list()
        .ofMaxSize(9)
        .map(parts -> String.join("", parts))
        .list()
        .ofMaxSize(3);
  }

  private static String escaped(String name) {
    return name.chars()
        .mapToObj(c -> c == 'a' ? "a" : "\\u%04x".formatted(c))
        .collect(Collectors.joining("", "\"", "\""));
  }
}

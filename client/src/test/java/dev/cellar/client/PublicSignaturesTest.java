package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Programs that were written or compiled against a release must keep working. */
class PublicSignaturesTest {
  @Test
  void everyReleasedSignatureRemainsUnlessItIsListedAsChanged() throws Exception {
    List<String> gone = new ArrayList<>(lines("signatures-0.1.0.txt"));
    assertThat(gone).isNotEmpty();
    gone.removeAll(signatures());
    assertThat(gone).containsExactlyInAnyOrderElementsOf(lines("signatures-changed.txt"));
  }

  @Test
  void eachChangedTypeHasAnUpgradeStep() throws Exception {
    String changelog = Files.readString(Path.of("../CHANGELOG.md"));
    String steps = changelog.substring(0, changelog.indexOf("### Added"));
    for (String line : lines("signatures-changed.txt")) {
      Matcher type = Pattern.compile("[A-Z][\\w$]*").matcher(line);
      assertThat(type.find()).isTrue();
      assertThat(steps).contains("`" + type.group().replace('$', '.') + "`");
    }
  }

  private static List<String> lines(String resource) throws IOException {
    try (InputStream in = PublicSignaturesTest.class.getResourceAsStream(resource)) {
      return new String(in.readAllBytes(), UTF_8).lines().toList();
    }
  }

  @Test
  void noSignatureNamesAnInternalType() throws Exception {
    assertThat(signatures())
        .noneMatch(line ->
            line.matches(".*(\\.internal\\.|dev\\.cellar\\.api\\.[A-Z]|org\\.apache\\.).*"));
  }

  /** A line for each public type, member and compile-time constant. */
  static List<String> signatures() throws Exception {
    Path classes =
        Path.of(CellarClient.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    List<String> lines = new ArrayList<>();
    try (Stream<Path> files = Files.list(classes.resolve("dev/cellar/client"))) {
      for (String file : files.map(it -> it.getFileName().toString()).toList()) {
        if (file.matches("\\w+\\.class")) {
          describe(Class.forName("dev.cellar.client." + file.replace(".class", "")), lines);
        }
      }
    }
    return lines.stream()
        .map(line -> line.replaceAll("(java\\.lang|dev\\.cellar\\.client)\\.(?=[A-Z])", ""))
        .sorted()
        .toList();
  }

  private static void describe(Class<?> type, List<String> lines) throws IllegalAccessException {
    if (!Modifier.isPublic(type.getModifiers())) {
      return;
    }
    Stream.concat(
            Stream.ofNullable(type.getGenericSuperclass()),
            Stream.<Type>of(type.getGenericInterfaces()))
        .forEach(parent -> lines.add(type.getName() + " is a " + parent.getTypeName()));
    // A record pattern names every component, so adding one breaks source too.
    lines.add(
        type.toGenericString()
            + (type.isRecord() ? Arrays.toString(type.getRecordComponents()) : ""));
    Stream.<Executable[]>of(type.getDeclaredConstructors(), type.getDeclaredMethods())
        .flatMap(Stream::of)
        .filter(PublicSignaturesTest::isVisible)
        .forEach(member -> lines.add(member.toGenericString()));
    for (Field field : type.getDeclaredFields()) {
      if (isVisible(field)) {
        lines.add(
            field.toGenericString()
                + (field.getType().isPrimitive() ? " = " + field.get(null) : ""));
      }
    }
    for (Class<?> nested : type.getDeclaredClasses()) {
      describe(nested, lines);
    }
  }

  private static boolean isVisible(Member member) {
    return (member.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0;
  }
}

package dev.cellar.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Pins the names in everything that nodes store or send, since other builds must read them. */
class SchemaTest {
  private static final Path PINNED = Path.of("src/test/resources/dev/cellar/rpc/schema.txt");
  private static final Path DERIVED = Path.of("target/schema.txt");

  private static final String HEADING =
      """
      # Every shape that Cellar stores or sends, as SchemaTest derives it from the code.
      # A label, before = or after @, is no part of the format. All other names are.
      """;

  private static final String ADVICE =
      """
      A stored or sent shape has changed, so other builds could not read it.
      Pinned, and no longer in the code:
        %s
      In the code, and not pinned:
        %s
      If you renamed something, keep its old name with @JsonProperty or @JsonTypeName.
      If you added something, add a feature level to dev.cellar.level.Feature, write the new part
      only once the cluster has that level, and copy server/%s over server/%s.
      """;

  /** A class that calls one of these names the records that it reads by their class literals. */
  private static final Set<String> DECODERS =
      Set.of("WireCodec.decode", "PageCursors.decode", "ObjectMapper.readValue");

  /** Never decoded, but users' cursors hold a digest of its encoding. */
  private static final String DIGESTED = "dev.cellar.index.IndexQuery$Identity";

  @Test
  void storedAndSentShapesAreThePinnedOnes() throws IOException, ClassNotFoundException {
    Schema derived = Schema.of(storedAndSentTypes());
    Files.createDirectories(DERIVED.getParent());
    Files.writeString(DERIVED, HEADING + derived.text());
    Schema pinned = Schema.parse(Files.readString(PINNED));

    List<String> gone = pinned.missingFrom(derived);
    List<String> added = derived.missingFrom(pinned);
    assertThat(gone.isEmpty() && added.isEmpty())
        .withFailMessage(
            ADVICE, String.join("\n  ", gone), String.join("\n  ", added), DERIVED, PINNED)
        .isTrue();
  }

  private enum Colour {
    RED
  }

  private enum Hue {
    @JsonProperty("RED")
    CRIMSON
  }

  private enum Shade {
    CRIMSON
  }

  private record Original(long size, List<Colour> colours) {}

  private record NamesKept(@JsonProperty("size") long length, List<Hue> colours) {}

  private record FieldRenamed(long length, List<Colour> colours) {}

  private record ValueRenamed(long size, List<Shade> colours) {}

  @Test
  void onlyARenameThatOtherBuildsWouldSeeIsAChange() {
    Schema pinned = Schema.parse(Schema.of(List.of(Original.class)).text());
    assertThat(pinned.missingFrom(Schema.of(List.of(NamesKept.class)))).isEmpty();
    assertThat(pinned.missingFrom(Schema.of(List.of(FieldRenamed.class))))
        .singleElement()
        .asString()
        .contains("size: long");
    assertThat(pinned.missingFrom(Schema.of(List.of(ValueRenamed.class))))
        .containsExactly("rpc.SchemaTest.Colour = enum RED");
  }

  private static List<Class<?>> storedAndSentTypes() throws ClassNotFoundException {
    List<Class<?>> types = new ArrayList<>(List.of(Class.forName(DIGESTED)));
    for (JavaClass type :
        new ClassFileImporter()
            .importUrl(WireCodec.class.getProtectionDomain().getCodeSource().getLocation())) {
      if (type.isRecord() && type.isAssignableTo(Message.class)) {
        types.add(type.reflect());
      }
      if (type.getMethodCallsFromSelf().stream().anyMatch(SchemaTest::decodes)) {
        type.getReferencedClassObjects().stream()
            .map(literal -> literal.getValue().reflect())
            .filter(it -> it.isRecord() || it.isSealed())
            // A logger's declaration names its owner too.
            .filter(it -> it != type.reflect() || decodesItself(type))
            .forEach(types::add);
      }
    }
    return types;
  }

  private static boolean decodesItself(JavaClass type) {
    return type.getReferencedClassObjects().stream()
        .anyMatch(literal -> literal.getValue().equals(type) && literal.getOwner().isMethod());
  }

  private static boolean decodes(JavaMethodCall call) {
    return DECODERS.contains(call.getTargetOwner().getSimpleName() + "." + call.getName());
  }
}

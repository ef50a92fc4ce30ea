package dev.cellar;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.cellar.cell.ErrorCode;
import java.util.List;
import org.junit.jupiter.api.Test;

class PackageOrderTest {
  private static final List<String> ORDER =
      List.of(
          "cell",
          "storage",
          "raft",
          "migration",
          "catalog",
          "shard",
          "leaderless",
          "routing",
          "feed",
          "index",
          "backup",
          "orchestrator",
          "security",
          "metrics",
          "http",
          "node");

  private static final JavaClasses SERVER =
      new ClassFileImporter()
          .importUrl(ErrorCode.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void everyPackageHasAPlaceInTheOrder() {
    assertThat(SERVER.contain(ErrorCode.class)).isTrue();
    classes()
        .that()
        .resideOutsideOfPackage("org.apache.ratis..")
        .should()
        .resideInAnyPackage(patterns(ORDER))
        .check(SERVER);
  }

  @Test
  void aPackageUsesOnlyThoseBeforeIt() {
    for (int split = 1; split < ORDER.size(); split++) {
      noClasses()
          .that()
          .resideInAnyPackage(patterns(ORDER.subList(0, split)))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(patterns(ORDER.subList(split, ORDER.size())))
          .check(SERVER);
    }
  }

  private static String[] patterns(List<String> names) {
    return names.stream().map(name -> "dev.cellar." + name + "..").toArray(String[]::new);
  }
}

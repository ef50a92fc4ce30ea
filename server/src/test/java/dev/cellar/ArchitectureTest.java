package dev.cellar;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.model.CellVersion;
import dev.cellar.node.CellarNode;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  /** From the bottom up. A package may use its own tier and those below. */
  private static final List<String> TIERS =
      List.of(
          "error level util json item filter expression model rpc sql format1 raft catalog",
          "shard",
          "routing leaderless auth http audit",
          "cells datastore index unique query feed consumer queue transaction backup",
          "dynamo",
          "cluster upgrade security metrics dashboard",
          "migration node");

  private static final JavaClasses SERVER =
      new ClassFileImporter()
          .importUrl(CellarNode.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void everyPackageIsInATier() {
    assertThat(SERVER.contain(CellarNode.class)).isTrue();
    classes()
        .that()
        .resideOutsideOfPackage("org.apache.ratis..")
        .should()
        .resideInAnyPackage(packages(String.join(" ", TIERS)))
        .check(SERVER);
  }

  @Test
  void noPackageUsesAHigherTier() {
    for (int tier = 0; tier < TIERS.size() - 1; tier++) {
      forbid(TIERS.get(tier), packages(String.join(" ", TIERS.subList(tier + 1, TIERS.size()))));
    }
  }

  @Test
  void theBaseAccessAndFeatureTiersHaveNoCycles() {
    for (String tier : List.of(TIERS.get(0), TIERS.get(2), TIERS.get(3))) {
      slices()
          .matching("dev.cellar.(*)..")
          .should()
          .beFreeOfCycles()
          .check(SERVER.that(JavaClass.Predicates.resideInAnyPackage(packages(tier))));
    }
  }

  @Test
  void thePlannerDoesNoInputOrOutput() {
    forbid("cluster.plan", packages("sql raft shard http cluster.control cluster.agent"));
  }

  @Test
  void librariesStayBehindTheirPackages() {
    confine("io.vertx..", "http");
    confine("com.zaxxer..", "sql");
    confine("org.antlr..", "expression");
  }

  /**
   * Settings come from options and the catalog. The two documented properties, which set the log's
   * levels, are read by logback.xml, and the command line reads the documented variables.
   */
  @Test
  void theServerReadsNoSystemPropertyOrEnvironmentVariable() {
    noClasses()
        .should()
        .accessTargetWhere(
            accessTo(
                "java\\.lang\\.(System\\.(getenv|getPropert.*)|Long\\.getLong|Integer\\.getInteger|Boolean\\.getBoolean)\\(.*"))
        .check(SERVER);
  }

  @Test
  void onlyOneClassKnowsThatALeaderlessPositionIsAFingerprint() {
    noClasses()
        .that()
        .resideInAnyPackage(packages("leaderless"))
        .and()
        .doNotBelongToAnyOf(ReplicatedVersion.class)
        .should()
        .accessTargetWhere(accessTo(Pattern.quote(CellVersion.class.getName() + ".position()")))
        .check(SERVER);
  }

  @Test
  void noTwoClassesShareAName() {
    assertThat(SERVER.stream().filter(JavaClass::isTopLevelClass).map(JavaClass::getSimpleName))
        .filteredOn(name -> !name.equals("package-info"))
        .doesNotHaveDuplicates();
  }

  /** Calls of, and references to, the methods whose full names match. */
  private static DescribedPredicate<JavaAccess<?>> accessTo(String regex) {
    return DescribedPredicate.describe(
        regex, access -> access.getTarget().getFullName().matches(regex));
  }

  private static void forbid(String users, String... used) {
    noClasses()
        .that()
        .resideInAnyPackage(packages(users))
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(used)
        .check(SERVER);
  }

  private static void confine(String library, String users) {
    noClasses()
        .that()
        .resideOutsideOfPackages(packages(users))
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(SERVER);
  }

  private static String[] packages(String names) {
    return Stream.of(names.split(" ", -1))
        .map(name -> "dev.cellar." + name + "..")
        .toArray(String[]::new);
  }
}

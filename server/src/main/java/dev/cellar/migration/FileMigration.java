package dev.cellar.migration;

import dev.cellar.format1.Format1;
import dev.cellar.raft.SegmentFile;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * The migration of a data directory. Under {@code raft}, format 1 has {@code identity}, {@code
 * catalog} and a folder for the node's id. That holds {@code ring}, the catalog's {@code *.state},
 * and for each Raft group a folder and a {@code .floor} that are named by the group's UUID.
 */
final class FileMigration {
  /** Format 1's groups have UUIDs of version 3. */
  private static final String OLD_GROUP = "????????-????-3???-????-????????????";

  private static final int VERSION_DIGIT = OLD_GROUP.indexOf('3');

  private final Path raft;
  private final Path identity;
  private final Path unfinished;

  FileMigration(Path data) {
    raft = data.resolve("raft");
    identity = raft.resolve("identity");
    unfinished = raft.resolve("upgrading");
  }

  boolean needed() {
    return DurableFile.read(identity).filter(Format1::holds).isPresent()
        || Files.exists(unfinished);
  }

  Optional<OwnerStamp> owner() {
    return Format1.treeIn(identity)
        .map(stamp ->
            OwnerStamp.of(
                stamp.path("cluster").asText(),
                stamp.path("node").asText(),
                stamp.path("address").asText()));
  }

  /** From the second step on the old build refuses the directory, since it reads that first. */
  List<MigrationStep> steps() throws IOException {
    List<MigrationStep> steps = new ArrayList<>();
    steps.add(
        new MigrationStep("the data directory", () -> DurableFile.write(unfinished, Bytes.EMPTY)));
    steps.add(rewrite(identity, Format1::identity));
    steps.add(rewrite(raft.resolve("catalog"), Format1::catalog));
    for (Path node : list(raft, "n[0-9]*")) {
      list(node, "ring").forEach(file -> steps.add(rewrite(file, Format1::sameShape)));
      list(node, "*.state").forEach(file -> steps.add(rewrite(file, Format1::catalogSnapshot)));
      for (Path floor : list(node, OLD_GROUP + ".floor")) {
        steps.add(rewrite(floor, Format1::sameShape));
        steps.add(rename(floor));
      }
      for (Path group : list(node, OLD_GROUP)) {
        for (SegmentFile segment : SegmentFile.in(group.resolve("current"))) {
          steps.add(
              new MigrationStep(name(segment.path()), () -> SegmentMigration.convert(segment)));
        }
        steps.add(rename(group));
      }
    }
    steps.add(new MigrationStep("the data directory", () -> DurableFile.delete(unfinished)));
    return steps;
  }

  private MigrationStep rewrite(Path file, UnaryOperator<Bytes> conversion) {
    return new MigrationStep(
        name(file),
        () ->
            DurableFile.read(file)
                .ifPresent(old -> DurableFile.write(file, conversion.apply(old))));
  }

  /** Groups now have UUIDs of version 8, so that no old member can send them its entries. */
  private MigrationStep rename(Path old) {
    StringBuilder name = new StringBuilder(old.getFileName().toString());
    name.setCharAt(VERSION_DIGIT, '8');
    return new MigrationStep(
        name(old), () -> DurableFile.move(old, old.resolveSibling(name.toString())));
  }

  private String name(Path file) {
    return "raft/" + raft.relativize(file);
  }

  private static List<Path> list(Path folder, String glob) throws IOException {
    List<Path> found = new ArrayList<>();
    if (Files.isDirectory(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
        entries.forEach(found::add);
      }
    }
    return found.stream().sorted().toList();
  }
}

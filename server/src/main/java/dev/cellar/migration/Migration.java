package dev.cellar.migration;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Brings a node's data directory and database from format 1 to the present one, before anything
 * else reads them. Each of the two records for itself that it is unfinished, since either can be
 * emptied or restored without the other.
 *
 * @param data the data directory, which the caller has locked
 * @param address the node's address, which is all that ties a database to an empty directory
 * @param joining whether the node was told of a cluster to join
 */
public record Migration(Path data, Database database, String address, boolean joining) {

  /** Does what is left to do, if anything, and tells of each step before it begins. */
  public void run(Consumer<String> progress) {
    List<MigrationStep> steps = plan();
    for (int i = 0; i < steps.size(); i++) {
      MigrationStep step = steps.get(i);
      progress.accept(
          "upgrading to format %d, step %d of %d: %s"
              .formatted(WireCodec.FORMAT, i + 1, steps.size(), step.subject()));
      try {
        step.work().run();
      } catch (IOException | UncheckedIOException | IllegalArgumentException | ProblemException e) {
        throw failed(step.subject(), e);
      }
    }
    if (!steps.isEmpty()) {
      progress.accept("upgraded to format " + WireCodec.FORMAT);
    }
  }

  private List<MigrationStep> plan() {
    FileMigration files = new FileMigration(data);
    TableMigration tables = new TableMigration(database);
    List<MigrationStep> steps = new ArrayList<>();
    Optional<OwnerStamp> owner = tables.ownerIfNeeded();
    if (owner.isPresent()) {
      checkOwner(owner.get(), files.owner());
      steps.addAll(tables.steps());
    }
    if (files.needed()) {
      try {
        steps.addAll(files.steps());
      } catch (IOException e) {
        throw failed(data.toString(), e);
      }
    }
    return steps;
  }

  /** A mistyped URL must not upgrade the database of another node, which may still be running. */
  private void checkOwner(OwnerStamp ofDatabase, Optional<OwnerStamp> ofDirectory) {
    boolean here = ofDatabase.address().equals(address);
    if (!ofDirectory.map(it -> sameNode(ofDatabase, it)).orElse(here && joining)) {
      throw ProblemException.refused(
          "the database belongs to another node, "
              + ofDatabase.describe()
              + "; give each node a schema of its own"
              + (ofDirectory.isEmpty()
                  ? ", or add --join at that address if this is that node with a new data directory"
                  : ""));
    }
  }

  /** A node that was replaced came back under a new id, at the same address. */
  private static boolean sameNode(OwnerStamp a, OwnerStamp b) {
    return a.cluster().equals(b.cluster())
        && (a.node().equals(b.node()) || a.address().equals(b.address()));
  }

  private static ProblemException failed(String subject, Exception cause) {
    return ProblemException.refused(
        "cannot upgrade %s: %s; the next start goes on from here"
            .formatted(subject, String.valueOf(cause.getMessage()).lines().findFirst().orElse("")));
  }
}

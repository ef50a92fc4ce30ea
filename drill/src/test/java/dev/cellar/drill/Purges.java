package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Overwrites of cells that keep two versions, and a slow group. Purging may not pass the group, so
 * what the group is given stands in for the whole history.
 */
final class Purges extends DatastoreExercise {
  static final String NAME = "gauges";
  private static final int KEPT = 2;
  private static final int ROWS = 4;

  private Consumption group;

  Purges() {
    super(NAME, FEW_PARTITIONS.keepVersions(KEPT));
  }

  /** Of all the versions that each cell has had, just the latest two are left. */
  static List<Violation> checkKept(List<Version> all, List<Version> left) {
    Map<String, List<Version>> leftByCell = Version.byCell(left);
    List<Violation> found = new ArrayList<>();
    Version.byCell(all)
        .forEach((cell, versions) -> {
          List<Version> latest =
              versions.subList(Math.max(0, versions.size() - KEPT), versions.size());
          List<Version> kept = leftByCell.getOrDefault(cell, List.of());
          if (!kept.equals(latest)) {
            found.add(
                Violation.of(
                    Check.PURGE,
                    "%d versions are left, and should be just %s",
                    kept.size(),
                    latest));
          }
        });
    return found;
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    group = newGroup();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        5,
        16,
        random ->
            write(anyDoor(random), "g" + random.nextInt(ROWS), COLUMN, Json.from(nextSerial())));
    pacer.repeat(1, 1, group::step);
  }

  @Override
  List<Violation> check() {
    List<Violation> found = new ArrayList<>(group.drain(Check.GROUP));
    List<Version> all = group.versions().stream().distinct().toList();
    found.addAll(checkCells(all));
    found.addAll(Violation.ifLasting(() -> checkKept(all, finalHistory())));
    return found;
  }
}

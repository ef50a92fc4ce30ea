package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/**
 * Rows that are written twice and then erased, among others that are left, with a slow group and a
 * reader of the feed behind them.
 */
final class Erasures extends DatastoreExercise {
  static final String NAME = "people";

  private final Set<String> erased = ConcurrentHashMap.newKeySet();
  private final Queue<Version> left = new ConcurrentLinkedQueue<>();
  private FeedReader feed;
  private Consumption group;

  Erasures() {
    super(NAME, FEW_PARTITIONS);
  }

  /** No body of an erased cell is among these versions. */
  static List<Violation> checkGone(String where, Set<String> erased, List<Version> versions) {
    return versions.stream()
        .filter(version -> version.value() != null && erased.contains(version.cell()))
        .map(version -> Violation.of(Check.ERASURE, "%s has the erased %s", where, version))
        .toList();
  }

  /** A consumer ends with each erased cell deleted, and has missed nothing of the other rows. */
  static List<Violation> checkHeard(
      Set<String> erased, Collection<Version> left, List<Version> heard) {
    Set<String> undeleted = new TreeSet<>(erased);
    for (Version change : heard) {
      if (change.value() == null) {
        undeleted.remove(change.cell());
      }
    }
    Set<Version> all = new HashSet<>(heard);
    return Stream.concat(
            undeleted.stream().map(cell -> "the delete of " + cell),
            left.stream().filter(version -> !all.contains(version)))
        .map(change -> Violation.of(Check.ERASURE, "%s was never delivered", change))
        .toList();
  }

  /** The first write of a row that is new, or was erased, makes version 1. */
  static List<Violation> checkFirst(Version first) {
    return first.number() == 1
        ? List.of()
        : List.of(Violation.of(Check.ERASURE, "a row begins with %s", first));
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    feed = new FeedReader(datastore(), journal());
    group = newGroup();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(2, 16, this::live);
    pacer.repeat(1, 1, _ -> feed.step());
    pacer.repeat(1, 1, group::step);
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("erasures", erased.size());
  }

  @Override
  List<Violation> check() {
    List<Version> stored = finalHistory();
    List<Violation> found = new ArrayList<>(checkGone("the history", erased, stored));
    Set<Version> kept = new HashSet<>(stored);
    left.stream()
        .filter(version -> !kept.contains(version))
        .forEach(version -> found.add(Violation.of(Check.DURABLE, "lost: %s", version)));
    found.addAll(feed.drain());
    found.addAll(checkHeard(Set.of(), left, feed.versions()));
    found.addAll(group.drain(Check.GROUP));
    found.addAll(checkHeard(erased, left, group.versions()));
    return found;
  }

  @Override
  public String summary() {
    return super.summary() + "; " + erased.size() + " rows erased";
  }

  /** A row is given up at its first call that is not acknowledged. */
  private void live(RandomGenerator random) {
    String row = "p" + nextSerial();
    String cell = Version.cell(row, COLUMN);
    Optional<Version> first = put(row);
    first.ifPresent(version -> journal().report(checkFirst(version)));
    if (first.isEmpty() || random.nextInt(4) == 0) {
      first.ifPresent(left::add);
    } else if (put(row).isPresent()) {
      journal().noteNow("erasing " + row);
      datastore().erase(row);
      journal().noteNow("erased " + row);
      List<Version> rest =
          Stream.concat(
                  datastore().get(row, COLUMN).stream(), datastore().history(row, COLUMN).stream())
              .map(Versions::of)
              .toList();
      journal().report(checkGone("a read", Set.of(cell), rest));
      if (random.nextInt(4) == 0) {
        put(row).ifPresent(version -> journal().report(checkFirst(version)));
      } else {
        erased.add(cell);
      }
    }
  }

  private Optional<Version> put(String row) {
    Json body = Json.from(nextSerial());
    return write(datastore(), row, COLUMN, body)
        .map(written -> new Version(Version.cell(row, COLUMN), written.version(), body.text()));
  }
}

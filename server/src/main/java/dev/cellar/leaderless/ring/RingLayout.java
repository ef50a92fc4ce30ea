package dev.cellar.leaderless.ring;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.leaderless.replica.Format1Hiding;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where one datastore's partitions lie under one state of the ring. */
public record RingLayout(DatastoreDescriptor datastore, RingState ring, List<Home> homes) {
  /**
   * A partition and its replicas on the current ring and on the next, which are the same at rest.
   *
   * @param all those on either ring
   */
  public record Home(
      int partition,
      TokenRange range,
      List<RingMember> current,
      List<RingMember> next,
      List<RingMember> all) {
    public boolean isCurrent(String node) {
      return among(current, node);
    }

    public boolean includes(String node) {
      return among(all, node);
    }

    private static boolean among(List<RingMember> members, String node) {
      return members.stream().anyMatch(member -> member.id().equals(node));
    }
  }

  public static RingLayout of(DatastoreDescriptor datastore, RingState state) {
    DatastoreSettings settings = datastore.settings();
    int n = requireNonNull(settings.quorum()).n();
    List<List<RingMember>> before =
        new Ring(state.current()).place(datastore.id(), settings.partitions(), n);
    List<List<RingMember>> after =
        state.next() == null
            ? before
            : new Ring(state.target()).place(datastore.id(), settings.partitions(), n);
    List<Home> homes = new ArrayList<>();
    for (TokenRange range :
        settings.partitioning() == Partitioning.RANGE
            ? TokenRange.overText(settings.partitions())
            : TokenRange.evenly(settings.partitions())) {
      List<RingMember> now = before.get(homes.size());
      List<RingMember> then = after.get(homes.size());
      List<RingMember> all = Stream.concat(now.stream(), then.stream()).distinct().toList();
      homes.add(new Home(homes.size(), range, now, then, all));
    }
    return new RingLayout(datastore, state, List.copyOf(homes));
  }

  public long id() {
    return datastore.id();
  }

  public long version() {
    return ring.version();
  }

  public Format1Hiding hiding() {
    RingState.Upgrade upgrade = ring.upgrade();
    return new Format1Hiding(upgrade == null || id() >= upgrade.nextId() ? 0 : upgrade.time());
  }

  public Quorum quorum() {
    return requireNonNull(datastore.settings().quorum());
  }

  public Home home(long partition) {
    return homes.get((int) partition);
  }

  public Home homeOf(CellKey key) {
    return requireNonNull(TokenRange.find(homes, Home::range, key.token()));
  }

  /**
   * The nodes that must stream a partition before the next ring can take over. One that is written
   * off only keeps a place there, and counts for no read.
   */
  Set<RingMember> newcomers() {
    return homes.stream()
        .flatMap(home -> home.next.stream().filter(member -> !home.isCurrent(member.id())))
        .filter(member -> !ring.writtenOff().contains(member.id()))
        .collect(Collectors.toSet());
  }
}

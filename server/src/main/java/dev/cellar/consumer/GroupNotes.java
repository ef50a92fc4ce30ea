package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a {@link GroupProgress} in notes. A note is rewritten whole, so only the small summary
 * changes with every batch. The blocked rows have a note of their own, and so has each page of
 * lanes.
 */
public final class GroupNotes {
  static final String PARKED = "parked/";
  static final String LANES = "lanes/";
  private static final String READY = "ready";
  private static final String LEASED = "leased/";
  private static final String RESTING = "resting/";

  /** For all groups together. A split puts all of a partition's notes in one log entry, twice. */
  private static final long MAX_PARKED_BYTES = 4 << 20;

  private static final long MAX_LANE_BYTES = 3 << 20;

  /** A group's lanes may take the first whatever the others have, and never over the second. */
  private static final long LEAST_LANE_ROOM = 8 << 10;

  static final long MOST_LANE_ROOM = PartitionNote.MAX_BYTES;

  /** Decoded notes, for as long as the notes themselves are in use. Polls look at many. */
  private static final Cache<PartitionNote, Object> DECODED =
      Caffeine.newBuilder().weakKeys().build();

  /**
   * A group's main note, which alone says whether there is work.
   *
   * @param whole the lease that format 1 had out, until it ends
   * @param due as {@link GroupProgress#due}
   * @param open as {@link GroupProgress#open}
   * @param replayable whether a freed row can go on
   * @param stalled whether some change should have been parked, but there was no room
   */
  record Summary(
      GroupProgress.Terms terms,
      DeliveryCursor main,
      long servedAt,
      List<Long> settled,
      @Nullable Lease whole,
      long due,
      boolean open,
      boolean replayable,
      boolean stalled,
      long laneBytes) {}

  private record BlockedRows(List<BlockedRow> rows) {}

  private record StoredPage(@Nullable Lease lease, List<KeyLane> lanes) {}

  private GroupNotes() {}

  /** The names of the groups that have notes. */
  static List<String> groups(Map<String, PartitionNote> notes) {
    return notes.keySet().stream()
        .filter(name -> name.startsWith(GroupDescriptor.PREFIX))
        .map(name -> name.substring(GroupDescriptor.PREFIX.length()))
        .toList();
  }

  /** Empty if there is no note, or only that of an earlier group with the same name. */
  static Optional<Summary> summary(PartitionState partition, GroupDescriptor group) {
    return summary(partition.notes(), group.name())
        .filter(it -> it.terms.edition().created() == group.edition().created());
  }

  static Optional<Summary> summary(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(GroupDescriptor.PREFIX + group), Summary.class);
  }

  /** From when a poll has something to do in the partition, if ever. */
  static long due(PartitionState partition, GroupDescriptor group) {
    Summary summary = summary(partition, group).orElse(null);
    if (summary == null || summary.terms.paused()) {
      return Long.MAX_VALUE;
    }
    boolean fresh = summary.replayable || summary.main.after() < partition.extent().lastPosition();
    return summary.terms.purged() || (fresh && summary.open && !isFull(partition, group, summary))
        ? 0
        : summary.due;
  }

  /** Whether there is no room for the lane of another key, so that new keys wait. */
  static boolean isFull(PartitionState partition, GroupDescriptor group, Summary summary) {
    long needed = summary.laneBytes + GroupProgress.LEAST_ROOM;
    return needed > LEAST_LANE_ROOM && needed > laneRoom(partition.notes(), group.name());
  }

  public static Optional<GroupProgress> progress(PartitionState partition, GroupDescriptor group) {
    return summary(partition, group)
        .flatMap(_ -> progress(partition.notes(), group.name(), partition.range()));
  }

  /** The child of a split inherits its sibling's keys too, which are left out here. */
  static Optional<GroupProgress> progress(
      Map<String, PartitionNote> notes, String group, TokenRange range) {
    return summary(notes, group)
        .map(it ->
            new GroupProgress(
                it.terms,
                it.main,
                it.servedAt,
                it.settled,
                lanes(notes, group, it.whole).within(range),
                blocked(notes, group).stream()
                    .filter(blocked -> range.contains(blocked.token()))
                    .toList()));
  }

  /** The bytes that a group's blocked rows may take, beside those of the others. */
  static long room(Map<String, PartitionNote> notes, String group) {
    long others =
        notes.entrySet().stream()
            .filter(
                note -> note.getKey().startsWith(PARKED) && !note.getKey().equals(PARKED + group))
            .mapToLong(note -> note.getValue().value().length())
            .sum();
    return Math.min(GroupProgress.MAX_BLOCKED_BYTES, MAX_PARKED_BYTES - others);
  }

  /** The same for its lanes. */
  static long laneRoom(Map<String, PartitionNote> notes, String group) {
    long others =
        groups(notes).stream()
            .filter(other -> !other.equals(group))
            .mapToLong(other -> summary(notes, other).orElseThrow().laneBytes)
            .sum();
    return Math.clamp(MAX_LANE_BYTES - others, LEAST_LANE_ROOM, MOST_LANE_ROOM);
  }

  /** Differs once a group has done anything in the partition. */
  public static long stamp(PartitionState partition, GroupDescriptor group) {
    var hash = Hashing.xxh3_64().hashStream();
    summary(partition, group).ifPresent(it -> hash.putByteArray(WireCodec.encode(it).array()));
    blocked(partition.notes(), group.name()).forEach(row -> hash.putLong(row.lane().after()));
    return hash.getAsLong();
  }

  /** The notes that differ for a new progress, or for none. Null deletes a note. */
  static Map<String, @Nullable PartitionNote> edits(
      Map<String, PartitionNote> notes, String group, @Nullable GroupProgress progress) {
    Map<String, @Nullable PartitionNote> edits = new HashMap<>();
    PartitionNote small = progress == null ? null : encode(progress);
    if (!Objects.equals(small, notes.get(GroupDescriptor.PREFIX + group))) {
      edits.put(GroupDescriptor.PREFIX + group, small);
    }
    List<BlockedRow> rows = progress == null ? List.of() : progress.blocked();
    if (!rows.equals(blocked(notes, group))) {
      edits.put(
          PARKED + group,
          rows.isEmpty()
              ? null
              : new PartitionNote(Long.MAX_VALUE, WireCodec.encode(new BlockedRows(rows))));
    }
    String prefix = LANES + group + "/";
    Map<String, LanePage> before = pages(notes, group);
    pages(progress == null ? Lanes.NONE : progress.lanes())
        .forEach((name, page) -> {
          if (!page.equals(before.remove(name))) {
            edits.put(prefix + name, encode(page));
          }
        });
    before.keySet().forEach(name -> edits.put(prefix + name, null));
    return edits;
  }

  static void save(
      DecisionContext context,
      long datastore,
      PartitionState partition,
      String group,
      @Nullable GroupProgress progress) {
    edits(partition.notes(), group, progress)
        .forEach((name, note) ->
            context.emit(new Effect.SetNote(datastore, partition.id(), name, note)));
  }

  private static List<BlockedRow> blocked(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(PARKED + group), BlockedRows.class)
        .map(BlockedRows::rows)
        .orElse(List.of());
  }

  private static Lanes lanes(
      Map<String, PartitionNote> notes, String group, @Nullable Lease whole) {
    Map<String, LanePage> pages = pages(notes, group);
    Map<Long, LanePage> leased = new HashMap<>();
    Map<Integer, LanePage> resting = new HashMap<>();
    pages.forEach((name, page) -> {
      Lease lease = page.lease();
      if (lease != null) {
        leased.put(lease.nonce(), page);
      } else if (name.startsWith(RESTING)) {
        resting.put(Integer.parseInt(name, RESTING.length(), name.length(), 10), page);
      }
    });
    if (whole != null) {
      leased.put(whole.nonce(), new LanePage(whole, List.of()));
    }
    return new Lanes(pages.getOrDefault(READY, LanePage.EMPTY), leased, resting);
  }

  /** By the ends of their notes' names. */
  private static Map<String, LanePage> pages(Map<String, PartitionNote> notes, String group) {
    String prefix = LANES + group + "/";
    Map<String, LanePage> pages = new HashMap<>();
    notes.forEach((name, note) -> {
      if (name.startsWith(prefix)) {
        pages.put(name.substring(prefix.length()), (LanePage) DECODED.get(note, GroupNotes::page));
      }
    });
    return pages;
  }

  private static Map<String, LanePage> pages(Lanes lanes) {
    Map<String, LanePage> pages = new HashMap<>();
    if (!lanes.ready().isEmpty()) {
      pages.put(READY, lanes.ready());
    }
    lanes.resting().forEach((number, page) -> pages.put(RESTING + number, page));
    lanes
        .leased()
        .forEach((nonce, page) -> {
          if (!requireNonNull(page.lease()).whole()) {
            pages.put(LEASED + Long.toHexString(nonce), page);
          }
        });
    return pages;
  }

  private static LanePage page(PartitionNote note) {
    StoredPage stored = WireCodec.decode(note.value(), StoredPage.class);
    return new LanePage(stored.lease, stored.lanes);
  }

  private static PartitionNote encode(LanePage page) {
    StoredPage stored = new StoredPage(page.lease(), List.copyOf(page.lanes()));
    PartitionNote note = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(stored));
    DECODED.put(note, page);
    return note;
  }

  private static PartitionNote encode(GroupProgress progress) {
    Lanes lanes = progress.lanes();
    Summary summary =
        new Summary(
            progress.terms(),
            progress.main(),
            progress.servedAt(),
            progress.settled(),
            lanes.leases().filter(Lease::whole).findAny().orElse(null),
            progress.due(),
            progress.open(),
            progress.replayable().findAny().isPresent(),
            lanes.pages().anyMatch(LanePage::stalled),
            lanes.bytes());
    PartitionNote note =
        new PartitionNote(progress.hold(), WireCodec.encode(summary), progress.terms().previous());
    DECODED.put(note, summary);
    return note;
  }

  private static <T> Optional<T> decode(@Nullable PartitionNote note, Class<T> type) {
    return Optional.ofNullable(note)
        .map(known -> type.cast(DECODED.get(known, it -> WireCodec.decode(it.value(), type))));
  }
}

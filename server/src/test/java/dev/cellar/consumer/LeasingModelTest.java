package dev.cellar.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

/**
 * The rules of leasing against a plain model, with consumers that do anything at all. Partitions
 * split, leases lapse, leaders change, backups are restored, and a poll's read may be overtaken.
 */
class LeasingModelTest {
  private static final int CHANGES = 60;
  private static final int KEYS = 6;
  private static final long ROOM = GroupNotes.MOST_LANE_ROOM;

  @Property(seed = "17", tries = 80)
  void eachKeyKeepsItsOrderNothingIsLostAndNoStrangerWaits(
      @ForAll long seed,
      @ForAll @IntRange(min = 1, max = 3) int maxAttempts,
      @ForAll boolean unordered) {
    new History(new Random(seed), maxAttempts, unordered).run();
  }

  /** A partition, with the group's state as it is stored. */
  private static final class Part {
    final long id;
    final TokenRange range;
    Map<String, PartitionNote> notes;

    Part(long id, TokenRange range, Map<String, PartitionNote> notes) {
      this.id = id;
      this.range = range;
      this.notes = new HashMap<>(notes);
    }

    GroupProgress progress() {
      return GroupNotes.progress(notes, "g", range).orElseThrow();
    }

    void save(GroupProgress progress) {
      GroupNotes.edits(notes, "g", progress)
          .forEach((name, it) -> notes.compute(name, (_, _) -> it));
    }

    boolean has(CellVersion cell) {
      return range.contains(cell.key().token());
    }
  }

  private record Batch(Lease lease, List<CellVersion> cells) {}

  private static final class History {
    final Random random;
    final int maxAttempts;
    final boolean unordered;
    final List<Part> parts = new ArrayList<>();
    final List<CellVersion> log = new ArrayList<>();

    /** The model: what is not done, and which of that is out, resting until a time, or dead. */
    final List<CellVersion> open = new ArrayList<>();

    final Map<CellVersion, Long> out = new HashMap<>();
    final Map<CellVersion, Long> resting = new HashMap<>();
    final Set<CellVersion> dead = new HashSet<>();

    /** Those that have been behind a dead letter, and so keep only their row's order. */
    final Set<CellVersion> overtaken = new HashSet<>();

    final Map<Long, Batch> batches = new TreeMap<>();
    long now = 1;
    long ids = 1;

    History(Random random, int maxAttempts, boolean unordered) {
      this.random = random;
      this.maxAttempts = maxAttempts;
      this.unordered = unordered;
      var terms =
          new GroupProgress.Terms(GroupDescriptor.Edition.first(1), false, false, false, unordered);
      parts.add(new Part(ids++, TokenRange.ALL, Map.of()));
      parts.getFirst().save(GroupProgress.startingAfter(terms, 0));
    }

    void run() {
      for (int step = 0; log.size() < CHANGES || !open.isEmpty(); step++) {
        assertThat(step).as("steps until all is done").isLessThan(10_000);
        Part part = pick(parts);
        int luck = random.nextInt(100);
        if (luck < 25) {
          write();
        } else if (luck < 55) {
          poll(part);
        } else if (luck < 80) {
          settle();
        } else if (luck < 88) {
          now += random.nextInt(20);
        } else if (luck < 94) {
          free(part);
        } else if (luck < 97) {
          failOver(part);
        } else if (luck < 99) {
          split(part);
        } else {
          restore(part);
        }
        parts.forEach(this::check);
      }
    }

    void check(Part part) {
      GroupProgress progress = part.progress();
      List<CellVersion> left = open.stream().filter(part::has).toList();
      assertThat(
              log.stream().filter(part::has).filter(it -> wanted(it) && progress.owed().test(it)))
          .as("what is owed")
          .isEqualTo(left);
      assertThat(left).allMatch(it -> it.position() > part.notes.get("group/g").hold());
    }

    void write() {
      if (log.size() < CHANGES) {
        Bytes token = Bytes.utf8("k" + random.nextInt(KEYS));
        Bytes row = Bytes.utf8(token.text() + "/" + random.nextInt(2));
        Bytes column = Bytes.utf8(random.nextInt(8) == 0 ? "unwanted" : "BASE");
        long position = 2L * log.size() + 2 + random.nextInt(2);
        var cell =
            new CellVersion(new CellKey(token, row, column), position, 1, position, 0, 0, null);
        log.add(cell);
        if (wanted(cell)) {
          open.add(cell);
          if (overtaken.stream().anyMatch(it -> open.contains(it) && sameRow(it, cell))) {
            overtaken.add(cell);
          }
        }
      }
    }

    /** As {@link Leasing} does it: lapses and rests end, then a read, and then its commit. */
    void poll(Part part) {
      for (Lease lease :
          part.progress().lanes().leases().filter(it -> it.deadline() <= now).toList()) {
        List<CellVersion> cells = batches.get(lease.nonce()).cells;
        out.entrySet().removeIf(it -> it.getValue() == lease.nonce() && part.has(it.getKey()));
        if (lease.partition() == part.id) {
          var lapse =
              GroupProgress.Failure.lapse(maxAttempts, GroupProgress.MAX_BLOCKED_BYTES, now);
          failed(part, part.progress().failedWhole(lease, cells.getFirst(), lapse), cells, 0);
        } else {
          part.save(part.progress().released(lease));
        }
      }
      part.save(part.progress().woken(now, ROOM));

      var limits = new BatchChoice.Limits(1 + random.nextInt(6), Long.MAX_VALUE, maxAttempts, ROOM);
      BatchChoice choice = new BatchChoice(part.progress(), limits, History::wanted, _ -> false);
      int rows = random.nextBoolean() ? CHANGES : 1 + random.nextInt(10);
      long through = choice.resumeAfter(0);
      boolean whole = true;
      for (CellVersion cell : log) {
        if (part.has(cell) && cell.position() > choice.resumeAfter(through)) {
          whole = rows-- > 0 && choice.show(cell);
          through = cell.position() - (whole ? 0 : 1);
          if (!whole) {
            break;
          }
        }
      }
      through = whole && !log.isEmpty() ? log.getLast().position() : through;
      List<CellVersion> taken = choice.taken();
      if (whole && part.progress().replayable().findAny().isEmpty()) {
        assertThat(taken)
            .as("all that nothing of its own key holds back")
            .containsAll(free(open, part));
      }
      if (!taken.isEmpty() && random.nextInt(5) == 0) { // Its bodies turn out not to fit.
        taken = taken.subList(0, 1 + random.nextInt(taken.size()));
        through = taken.getLast().position();
      }
      BatchChoice.Pass pass = choice.pass(through, taken);
      checkOrder(taken);
      while (random.nextInt(3) == 0) {
        if (random.nextBoolean()) {
          settle();
        } else {
          free(part);
        }
      }
      Lease lease =
          taken.isEmpty()
              ? null
              : new Lease(
                  ids++,
                  part.id,
                  now + 1 + random.nextInt(60),
                  taken.getFirst().position(),
                  through,
                  taken.size(),
                  false,
                  Map.of());
      part.save(part.progress().passing(pass, lease));
      if (lease != null) {
        batches.put(lease.nonce(), new Batch(lease, taken));
        taken.forEach(cell -> out.put(cell, lease.nonce()));
        assertThat(log.stream().filter(it -> wanted(it) && part.progress().holds(lease, it)))
            .isEqualTo(taken);
      }
    }

    void checkOrder(List<CellVersion> taken) {
      for (CellVersion cell : taken) {
        assertThat(open).contains(cell);
        assertThat(dead).doesNotContain(cell);
        assertThat(keyIsHeld(cell)).as("its key is leased or resting").isFalse();
        assertThat(taken)
            .as("what is open before it in its key")
            .containsAll(
                open.stream()
                    .filter(it -> it.position() < cell.position())
                    .filter(
                        it -> sameRow(it, cell) || (sameKey(it, cell) && !overtaken.contains(it)))
                    .toList());
      }
    }

    List<CellVersion> free(List<CellVersion> cells, Part part) {
      return cells.stream()
          .filter(cell -> part.has(cell) && !keyIsHeld(cell))
          .filter(cell -> dead.stream().noneMatch(it -> sameRow(it, cell)))
          .filter(cell ->
              part.progress().blocked().stream()
                  .noneMatch(it -> !unordered && it.row().equals(cell.key().row())))
          .toList();
    }

    boolean keyIsHeld(CellVersion cell) {
      return out.keySet().stream().anyMatch(it -> sameKey(it, cell))
          || resting.entrySet().stream()
              .anyMatch(it -> it.getValue() > now && sameKey(it.getKey(), cell));
    }

    void settle() {
      if (out.isEmpty()) {
        return;
      }
      Batch batch = batches.get(pick(out.values().stream().distinct().sorted().toList()));
      Lease lease = batch.lease;
      out.values().removeIf(it -> it == lease.nonce());
      Part part = parts.stream().filter(it -> it.id == lease.partition()).findAny().orElse(null);
      if (part == null) {
        for (Part child : parts) {
          child
              .progress()
              .lease(lease.nonce())
              .ifPresent(it -> child.save(child.progress().released(it)));
        }
        return;
      }
      int index = random.nextInt(batch.cells.size());
      CellVersion named = batch.cells.get(index);
      long delay = random.nextInt(3) * 30L;
      long room = random.nextInt(6) == 0 ? 0 : GroupProgress.MAX_BLOCKED_BYTES;
      var failure = new GroupProgress.Failure("", delay, maxAttempts, room, now);
      GroupProgress progress = part.progress();
      switch (random.nextInt(6)) {
        case 0 -> {
          open.removeAll(batch.cells.subList(0, index));
          failed(part, progress.failed(lease, named, failure), List.of(named), delay);
        }
        case 1 ->
            failed(
                part,
                progress.failedWhole(lease, batch.cells.getFirst(), failure),
                batch.cells,
                delay);
        case 2 -> {
          open.removeAll(batch.cells.subList(0, index));
          part.save(progress.done(lease, named.position() - 1));
        }
        default -> {
          open.removeAll(batch.cells);
          part.save(progress.done(lease, lease.through()));
        }
      }
    }

    void failed(Part part, GroupProgress after, List<CellVersion> cells, long delay) {
      if (after.blocked().size() > part.progress().blocked().size()) {
        assertThat(cells).as("no change is parked for another's failure").hasSize(1);
        CellVersion letter = cells.getFirst();
        dead.add(letter);
        open.stream().filter(it -> sameRow(it, letter)).forEach(overtaken::add);
      } else {
        cells.forEach(cell -> resting.put(cell, now + delay));
      }
      part.save(after);
    }

    void free(Part part) {
      List<CellVersion> letters = open.stream().filter(dead::contains).filter(part::has).toList();
      if (!letters.isEmpty()) {
        CellVersion letter = pick(letters);
        boolean replay = random.nextBoolean();
        dead.remove(letter);
        if (!replay) {
          open.remove(letter);
        }
        GroupProgress progress = part.progress();
        resting
            .keySet()
            .removeIf(cell -> {
              KeyLane lane = progress.lanes().get(progress.keyOf(cell));
              return lane != null && lane.stalled();
            });
        part.save(progress.freeing(it -> it.parked().position() == letter.position(), replay));
      }
    }

    /** The new leader has only the notes' bytes. */
    void failOver(Part part) {
      GroupProgress before = part.progress();
      part.notes.replaceAll((_, note) -> new PartitionNote(note.hold(), note.value()));
      assertThat(part.progress()).isEqualTo(before);
    }

    void split(Part part) {
      Bytes at = Bytes.utf8("k" + random.nextInt(KEYS));
      if (part.range.canSplitAt(at)) {
        parts.remove(part);
        parts.add(new Part(ids++, new TokenRange(part.range.from(), at), part.notes));
        parts.add(new Part(ids++, new TokenRange(at, part.range.to()), part.notes));
      }
    }

    void restore(Part part) {
      part.notes = RestoredGroups.notes(part.notes, _ -> Long.MAX_VALUE);
      out.keySet().removeIf(part::has);
    }

    boolean sameKey(CellVersion a, CellVersion b) {
      return unordered ? a.equals(b) : a.key().token().equals(b.key().token());
    }

    boolean sameRow(CellVersion a, CellVersion b) {
      return unordered ? a.equals(b) : a.key().row().equals(b.key().row());
    }

    static boolean wanted(CellVersion cell) {
      return cell.key().column().text().equals("BASE");
    }

    <T> T pick(List<T> some) {
      return some.get(random.nextInt(some.size()));
    }
  }
}

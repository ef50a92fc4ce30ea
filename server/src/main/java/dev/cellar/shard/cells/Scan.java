package dev.cellar.shard.cells;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads the live cells of a key range, in key order or the reverse, as far as one shard has them.
 *
 * @param asOf a time, or 0 for the latest versions
 * @param maxBytes the page ends before it passes this size, but never before its first cell
 */
@JsonTypeName("Scan")
public record Scan(
    long datastore,
    KeyRange range,
    boolean descending,
    long asOf,
    int limit,
    long maxBytes,
    ReadConsistency consistency)
    implements Message.Query<Scan.Page> {
  public static final long PAGE_BYTES = 4 << 20;

  /** Bounds the work of one call where most versions are old or deleted. */
  private static final int MAX_QUERIES = 32;

  /** A page may come back short once it has cost this many calls. */
  private static final int MAX_STEPS = 64;

  /** {@code rest} is what is left of the range, or null. There may be a rest after no cells. */
  public record Page(List<CellVersion> cells, @Nullable KeyRange rest) {}

  /** Reads the start of a range, with room for so many cells and bytes. */
  public interface Step {
    Page read(KeyRange rest, int cells, long bytes);
  }

  /** Fills one page from as many steps as it takes. */
  public static Page gather(KeyRange range, int limit, Step step) {
    List<CellVersion> cells = new ArrayList<>();
    long bytes = 0;
    KeyRange rest = range.isEmpty() ? null : range;
    for (int call = 0;
        rest != null && call < MAX_STEPS && cells.size() < limit && bytes < PAGE_BYTES / 2;
        call++) {
      Page page = step.read(rest, limit - cells.size(), PAGE_BYTES - bytes);
      cells.addAll(page.cells());
      bytes += page.cells().stream().mapToLong(CellVersion::weight).sum();
      rest = page.rest();
    }
    return new Page(cells, rest);
  }

  public Page run(ShardReplica replica) {
    return replica.read(
        consistency,
        view -> {
          KeyRange here = range.intersect(KeyRange.of(ownedSpan(view)));
          view.requireClock(asOf);
          return view.queryTogether(datastore, here, reader -> read(view, reader, here));
        });
  }

  /** The tokens of the partition where the scan begins, and of its neighbours on this shard. */
  private TokenRange ownedSpan(ReadView view) {
    PartitionState first = view.owner(datastore, range.anchor(descending));
    List<PartitionState> owned = view.state().owned(datastore);
    TokenRange span = first.range();
    for (PartitionState part : descending ? owned.reversed() : owned) {
      if (descending && span.from().equals(part.range().to())) {
        span = new TokenRange(part.range().from(), span.to());
      } else if (!descending && part.range().from().equals(span.to())) {
        span = new TokenRange(span.from(), part.range().to());
      }
    }
    return span;
  }

  private Page read(ReadView view, CellReader reader, KeyRange here) throws SQLException {
    List<CellVersion> cells = new ArrayList<>();
    long bytes = 0;
    KeyRange rest = range;
    int rows = Math.max(limit + 1, 64);
    for (int query = 0; query < MAX_QUERIES; query++) {
      List<CellVersion> versions = reader.versions(rest.intersect(here), descending, rows);
      Map<CellKey, Optional<CellVersion>> chosen = choose(versions);
      if (versions.size() == rows) {
        // The last cell's versions may go on; skipping them keeps long histories cheap.
        CellKey last = versions.getLast().key();
        chosen.put(last, reader.asOf(last, asOf == 0 ? Long.MAX_VALUE : asOf));
      }
      for (var entry : chosen.entrySet()) {
        CellVersion cell = entry.getValue().orElse(null);
        if (cell == null && asOf != 0) {
          view.checkNotTrimmed(reader, entry.getKey(), asOf);
        }
        if (cell != null
            && view.live(cell)
            && (asOf == 0 || view.hiddenThrough(reader, cell) == 0)) {
          bytes += cell.weight();
          if (cells.size() == limit || (bytes > maxBytes && !cells.isEmpty())) {
            return new Page(cells, rest);
          }
          cells.add(reader.load(cell));
        }
        rest = rest.past(entry.getKey(), descending);
      }
      if (versions.size() < rows) {
        return new Page(cells, beyond(here));
      }
    }
    return new Page(cells, rest);
  }

  /** For each cell, in the order met, its highest version that is not after {@code asOf}. */
  private Map<CellKey, Optional<CellVersion>> choose(List<CellVersion> versions) {
    Map<CellKey, Optional<CellVersion>> chosen = new LinkedHashMap<>();
    for (CellVersion cell : versions) {
      Optional<CellVersion> best = chosen.computeIfAbsent(cell.key(), _ -> Optional.empty());
      if (cell.isVersion()
          && (asOf == 0 || cell.time() <= asOf)
          && (best.isEmpty() || best.get().version() < cell.version())) {
        chosen.put(cell.key(), Optional.of(cell));
      }
    }
    return chosen;
  }

  private @Nullable KeyRange beyond(KeyRange here) {
    CellKey end = here.to();
    KeyRange rest =
        descending ? range.endingBefore(here.from()) : end == null ? null : range.startingAt(end);
    return rest == null || rest.isEmpty() ? null : rest;
  }
}

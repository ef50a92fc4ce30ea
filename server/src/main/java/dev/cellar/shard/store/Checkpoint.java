package dev.cellar.shard.store;

import dev.cellar.raft.AppliedIndex;
import dev.cellar.raft.GroupId;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Sql;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.SharedMap;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A replica's state together with the point in the log that it reflects, and its rows in SQL. */
public record Checkpoint(GroupId group, AppliedIndex applied, ShardState state) {
  private static final String HEADER = "shard";

  private record Header(GroupId group, AppliedIndex applied, EffectBatch.Id last, long clock) {}

  private record PartRow(long datastore, PartitionState part) {}

  private record NoteRow(long partition, String name, PartitionNote note) {}

  public static Checkpoint blank(GroupId group) {
    return new Checkpoint(group, AppliedIndex.NOTHING, ShardState.EMPTY);
  }

  /** Empty while the database has no whole copy: the state's rows are written last. */
  public static Optional<Checkpoint> decode(Map<String, Bytes> rows) {
    Bytes headerRow = rows.get(HEADER);
    if (headerRow == null) {
      return Optional.empty();
    }
    Map<Long, Map<String, PartitionNote>> notes =
        decodeAll(rows, "note/", NoteRow.class)
            .collect(
                Collectors.groupingBy(
                    NoteRow::partition, Collectors.toMap(NoteRow::name, NoteRow::note)));
    Map<Long, List<Intent>> intents =
        IntentRow.join(decodeAll(rows, IntentRow.PREFIX, IntentRow.class));
    Map<Long, List<PartitionState>> parts =
        decodeAll(rows, "part/", PartRow.class)
            .sorted(Comparator.comparing(row -> row.part.range().from()))
            .collect(
                Collectors.groupingBy(
                    PartRow::datastore,
                    Collectors.mapping(
                        row ->
                            row.part
                                .with(notes.getOrDefault(row.part.id(), Map.of()))
                                .withIntents(intents.getOrDefault(row.part.id(), List.of())),
                        Collectors.toList())));
    Map<Long, DatastoreState> datastores =
        decodeAll(rows, "datastore/", DatastoreDefinition.class)
            .collect(
                Collectors.toMap(
                    DatastoreDefinition::id,
                    it -> DatastoreState.of(it, parts.getOrDefault(it.id(), List.of()))));
    ShardState.Past past =
        decodeAll(rows, "past", ShardState.Past.class).findAny().orElse(ShardState.EMPTY.past());
    Header header = WireCodec.decode(headerRow, Header.class);
    return Optional.of(
        new Checkpoint(
            header.group,
            header.applied,
            new ShardState(header.last, header.clock, datastores, past)));
  }

  /** Writes the rows in which this differs from what the database holds. */
  void save(Sql sql, ShardState stored) throws SQLException {
    var changes = state.changesSince(stored);
    Map<String, Object> before = rows(stored, changes.stream().map(SharedMap.Change::before));
    Map<String, Bytes> changed = new TreeMap<>();
    rows(state, changes.stream().map(SharedMap.Change::after))
        .forEach((name, value) -> {
          if (!value.equals(before.remove(name))) {
            changed.put(name, WireCodec.encode(value));
          }
        });
    changed.put(HEADER, WireCodec.encode(new Header(group, applied, state.last(), state.clock())));
    StateTable.remove(sql, before.keySet());
    StateTable.put(sql, changed);
  }

  /** The rows of a state, with those of only some of its datastores. */
  private static Map<String, Object> rows(ShardState state, Stream<@Nullable DatastoreState> some) {
    Map<String, Object> rows = new HashMap<>(Map.of("past", state.past()));
    some.forEach(datastoreState -> {
      if (datastoreState != null) {
        long id = datastoreState.definition().id();
        rows.put("datastore/" + id, datastoreState.definition());
        for (PartitionState part : datastoreState.parts()) {
          rows.put(
              "part/" + part.id(), new PartRow(id, part.with(Map.of()).withIntents(List.of())));
          IntentRow.addAll(part, rows);
          part.notes()
              .forEach((name, note) ->
                  rows.put("note/" + part.id() + "/" + name, new NoteRow(part.id(), name, note)));
        }
      }
    });
    return rows;
  }

  private static <T> Stream<T> decodeAll(Map<String, Bytes> rows, String prefix, Class<T> type) {
    return rows.entrySet().stream()
        .filter(row -> row.getKey().startsWith(prefix))
        .map(row -> WireCodec.decode(row.getValue(), type));
  }
}

package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CommandException;
import dev.cellar.cli.transfer.ExportMark;
import dev.cellar.cli.transfer.JsonParts;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreInfo;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.NotFoundException;
import dev.cellar.client.Written;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The datastore as an import found or made it.
 *
 * @param created whether this import made it
 * @param start the highest position that a write from before the import can have
 * @param types of the fields that have one type in a sample of the cells
 * @param laterTtl the datastore's lifetime, if it must wait until the cells without one are stored
 */
record ImportTarget(
    Datastore datastore,
    boolean leaderless,
    boolean created,
    long start,
    Map<String, FieldType> types,
    @Nullable String laterTtl) {
  private static final int SAMPLE_CELLS = 100;

  /** Creates the datastore if it is missing, with the settings of an export's. */
  static ImportTarget open(
      CellarClient client,
      String name,
      String column,
      Optional<ExportSurvey> export,
      Consumer<String> notes) {
    Map<String, String> wanted =
        JsonParts.members(export.flatMap(ExportSurvey::settings).orElse("{}"));
    DatastoreInfo info;
    try {
      info = client.describeDatastore(name);
    } catch (NotFoundException _) {
      try {
        ImportTarget made =
            create(client, name, wanted, export.filter(ExportSurvey::anyImmortal).isPresent());
        notes.accept("Created the datastore " + name);
        return made;
      } catch (ConflictException _) {
        info = client.describeDatastore(name); // Someone else has just created it.
      }
    }
    Map<String, String> actual = JsonParts.members(ExportMark.settings(info));
    wanted.forEach((setting, value) -> {
      if (!value.equals(actual.getOrDefault(setting, value))) {
        notes.accept(
            "%s keeps its %s of %s; the exported datastore had %s"
                .formatted(name, setting, actual.get(setting), value));
      }
    });
    return sample(client, name, info, column);
  }

  private static ImportTarget create(
      CellarClient client, String name, Map<String, String> settings, boolean anyImmortal) {
    DatastoreOptions options = DatastoreOptions.NONE;
    String laterTtl = null;
    for (Map.Entry<String, String> setting : settings.entrySet()) {
      if (setting.getKey().equals("ttl") && anyImmortal && !setting.getValue().equals("null")) {
        laterTtl = JsonParts.text(setting.getValue());
      } else {
        options = options.set(setting.getKey(), Json.parse(setting.getValue()));
      }
    }
    try {
      boolean leaderless = client.createDatastore(name, options).leaderless();
      return new ImportTarget(client.datastore(name), leaderless, true, 0, Map.of(), laterTtl);
    } catch (InvalidRequestException e) {
      if (settings.isEmpty()) {
        throw e;
      }
      throw new CommandException(
          e.getMessage() + ". To use other settings than the export's, create " + name + " first.",
          e);
    }
  }

  /** One page of a find gives both some cells and the cluster's time, which the client hides. */
  private static ImportTarget sample(
      CellarClient client, String name, DatastoreInfo info, String column) {
    Json find = Json.from(Map.of("column", column, "limit", SAMPLE_CELLS));
    Map<String, String> page =
        JsonParts.members(client.call("POST", "/v1/datastores/" + name + "/find", find).text());
    String asOf = page.getOrDefault("asOf", "null");
    long start =
        asOf.equals("null")
            ? Long.MAX_VALUE
            : ChronoUnit.MICROS.between(Instant.EPOCH, Instant.parse(JsonParts.text(asOf)));
    List<String> bodies =
        JsonParts.elements(page.getOrDefault("cells", "[]")).stream()
            .map(cell -> JsonParts.members(cell).getOrDefault("body", "null"))
            .toList();
    return new ImportTarget(
        client.datastore(name), info.leaderless(), false, start, types(bodies), null);
  }

  private static Map<String, FieldType> types(List<String> bodies) {
    Map<String, FieldType> types = new HashMap<>();
    Set<String> mixed = new HashSet<>();
    for (String body : bodies) {
      JsonParts.members(body)
          .forEach((field, value) ->
              FieldType.of(value)
                  .ifPresent(type -> {
                    if (types.computeIfAbsent(field, _ -> type) != type) {
                      mixed.add(field);
                    }
                  }));
    }
    types.keySet().removeAll(mixed);
    return types;
  }

  /** A retry of this import's own write is answered as repeated too, but has a later position. */
  boolean hadBefore(Written written) {
    return written.repeated() && written.position() <= start;
  }

  /** Whether the export is of this very datastore, and not of a namesake. */
  boolean isSourceOf(ExportSurvey export) {
    return !created && export.witnesses().stream().anyMatch(this::has);
  }

  /** A cell with only later versions counts, since a purge may have taken the witness. */
  private boolean has(ExportSurvey.Witness witness) {
    if (!witness.datastore().equals(datastore.name())) {
      return false;
    }
    boolean later = false;
    for (Cell cell : datastore.history(witness.row(), witness.column())) {
      if (cell.version() <= witness.version()) {
        return cell.position() == witness.position();
      }
      later = true;
    }
    return later;
  }
}

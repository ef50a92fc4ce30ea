package dev.cellar.cli.transfer;

import dev.cellar.cli.CellOutput;
import dev.cellar.client.Cell;
import dev.cellar.client.DatastoreInfo;
import dev.cellar.client.DatastoreOptions;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The member {@code export} of an exported cell. It says what a header and a trailer would, while
 * every line stays a cell.
 *
 * @param line the cell's number in the export, from 1
 * @param of the datastore's name. An export of the past has none, as it is meant to undo writes.
 * @param position the cell's, which tells its datastore from a namesake in another cluster
 * @param settings the datastore's, on the first line
 * @param selected whether the body has only some of its fields
 */
public record ExportMark(
    long line,
    @Nullable String of,
    long position,
    @Nullable String settings,
    boolean last,
    boolean selected) {
  public static final String MEMBER = "export";

  /** Empty unless an export could have written this. */
  public static Optional<ExportMark> parse(String json) {
    Map<String, String> members = JsonParts.members(json);
    String of = members.get("of");
    try {
      return Optional.of(
          new ExportMark(
              Long.parseLong(members.getOrDefault("line", "")),
              of == null ? null : JsonParts.text(of),
              Long.parseLong(members.getOrDefault("position", "0")),
              members.get("settings"),
              "true".equals(members.get("last")),
              "true".equals(members.get("selected"))));
    } catch (NumberFormatException _) {
      return Optional.empty();
    }
  }

  /** The settings that make a datastore like this one. Partitions that split need no number. */
  public static String settings(DatastoreInfo info) {
    DatastoreOptions options =
        DatastoreOptions.NONE
            .partitioning(info.partitioning())
            .set("shardKeyDelimiter", info.shardKeyDelimiter())
            .splitSize(info.splitSize())
            .ttl(info.ttl())
            .keepVersions(info.keepVersions())
            .set("mode", info.mode());
    if (info.keepFor() != null) {
      options = options.keepFor(info.keepFor());
    }
    if (info.leaderless()) {
      options =
          options
              .partitions(info.partitions())
              .set("n", info.n())
              .set("r", info.r())
              .set("w", info.w());
    }
    return options.toJson().text();
  }

  /** The cell's line of the export, with this mark. */
  String on(Cell cell) {
    String mark =
        (",\"" + MEMBER + "\":{\"line\":" + line)
            + (of == null ? "" : ",\"of\":" + CellOutput.quote(of) + ",\"position\":" + position)
            + (settings == null ? "" : ",\"settings\":" + settings)
            + (selected ? ",\"selected\":true" : "")
            + (last ? ",\"last\":true}" : "}");
    return line(cell, mark);
  }

  /** A cell's line without a mark. */
  public static String unmarked(Cell cell) {
    return line(cell, "");
  }

  private static String line(Cell cell, String mark) {
    String plain = CellOutput.exportLine(cell.row(), cell.column(), cell.version(), cell.body());
    String expires = cell.expires() == null ? "" : ",\"expires\":\"" + cell.expires() + '"';
    return mark.isEmpty() && expires.isEmpty()
        ? plain
        : plain.substring(0, plain.length() - 1) + expires + mark + "}";
  }
}

package dev.cellar.format1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.smile.databind.SmileMapper;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * Converts each kind of record that format 1 encoded as the byte 1 and then Smile. A value that is
 * not in format 1 is returned as it is, so converting twice does no harm.
 */
public final class Format1 {
  public static final byte VERSION = 1;

  private static final ObjectMapper SMILE = new SmileMapper();
  private static final Set<String> RAW_NOTES = Set.of("erased");
  private static final Set<String> RAW_ATTACHMENTS = Set.of("forming", "recovered");

  private Format1() {}

  /** A cursor or a receipt that a user has kept. */
  public static Bytes cursor(Bytes value) {
    return sameShape(value);
  }

  /** A page of cells in a backup. */
  public static Bytes page(Bytes value) {
    String source = Lifetime.Source.UNRECORDED.name();
    return convert(
        value,
        page ->
            page.path("cells")
                .forEach(it ->
                    ((ObjectNode) it)
                        .put("lifetimeSource", source)
                        .put("time", it.path("position").asLong())
                        .put("replaces", CellVersion.UNRECORDED)));
  }

  /** The value of a partition's note. */
  public static Bytes note(String name, Bytes value) {
    if (name.startsWith("group/")) {
      return convert(value, Format1::editGroupNote);
    }
    return RAW_NOTES.contains(name) ? value : sameShape(value);
  }

  /** An attachment of the catalog or of a datastore. */
  public static Bytes attachment(String name, Bytes value) {
    return RAW_ATTACHMENTS.contains(name) ? value : sameShape(value);
  }

  /** A present value as format 1 encoded it, for the digests that users' cursors hold. */
  public static Bytes forDigest(Bytes value) {
    byte[] bytes = value.array().clone();
    bytes[0] = VERSION;
    return Bytes.wrap(bytes);
  }

  public static Bytes identity(Bytes value) {
    return convert(value, stamp -> ((ObjectNode) stamp).put("format", OwnerStamp.FORMAT));
  }

  public static Bytes catalog(Bytes value) {
    return convert(value, Format1::editCatalog);
  }

  public static Bytes catalogSnapshot(Bytes value) {
    return convert(value, state -> editCatalog(state.path("catalog")));
  }

  public static Bytes catalogEntry(Bytes value) {
    return convert(value, change -> editCatalog(change.path("next")));
  }

  /** A row of {@code cellar_state}. */
  public static Bytes stateRow(String name, Bytes value) {
    if (name.startsWith("note/")) {
      return convert(value, Format1::editNamedNote);
    }
    return name.startsWith("part/")
        ? convert(value, row -> editPart(row.path("part")))
        : sameShape(value);
  }

  /** An effect of a shard's entry that is not laid out by hand. */
  public static Bytes effect(Bytes value) {
    return convert(
        value,
        effect -> {
          switch (effect.required("@type").asText()) {
            case "SetNote" -> editNamedNote(effect);
            case "SetPart" -> editPart(effect.path("part"));
            default -> {}
          }
        });
  }

  public static boolean holds(Bytes value) {
    return value.length() > 0 && value.array()[0] == VERSION;
  }

  /** The tree of a value of any format. */
  public static JsonNode tree(Bytes value) {
    try {
      return SMILE.readTree(value.array(), 1, value.length() - 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The tree in a file. Empty for a damaged file too, which whatever decodes it goes on to report.
   */
  public static Optional<JsonNode> treeIn(Path file) {
    try {
      return DurableFile.read(file).filter(bytes -> bytes.length() > 1).map(Format1::tree);
    } catch (UncheckedIOException _) {
      return Optional.empty();
    }
  }

  /**
   * A group had one lease at most, which held the whole partition, and so did a rest. A rest, and
   * the lease of a row that was catching up, become a lease of no partition. Like one from before a
   * split, that only holds the changes back until its deadline, and counts no attempt.
   */
  private static void editGroupNote(JsonNode note) {
    ObjectNode summary = (ObjectNode) note;
    JsonNode turn = summary.remove("turn");
    summary.set("servedAt", turn.required("servedAt"));
    summary.set("settled", turn.required("settled"));
    summary.set("replayable", summary.remove("catchingUp"));
    summary.put("open", true).put("due", Long.MAX_VALUE);
    ObjectNode lease = turn.path("lease") instanceof ObjectNode given ? given : null;
    if (lease != null && lease.remove("row") != null) {
      lease.put("partition", 0);
    }
    // A stall must end as soon as there is room, so that change is tried again at once.
    if (lease == null && turn.path("notBefore").asLong() > 0 && !turn.path("stalled").asBoolean()) {
      lease = summary.objectNode().put("deadline", turn.required("notBefore").asLong());
    }
    if (lease != null) {
      lease.put("whole", true).putObject("delayed");
      summary
          .put("open", false)
          .put("due", lease.required("deadline").asLong())
          .set("whole", lease);
    }
  }

  private static void editCatalog(JsonNode catalog) {
    editAttachments(catalog);
    catalog.path("datastores").forEach(Format1::editAttachments);
  }

  private static void editAttachments(JsonNode owner) {
    JsonNode attachments = owner.path("attachments");
    for (var attachment : attachments.properties()) {
      editBytes(attachments, attachment.getKey(), attachment.getKey(), Format1::attachment);
    }
  }

  private static void editPart(JsonNode part) {
    for (var note : part.path("notes").properties()) {
      editBytes(note.getValue(), "value", note.getKey(), Format1::note);
    }
  }

  private static void editNamedNote(JsonNode holder) {
    editBytes(holder.path("note"), "value", holder.required("name").asText(), Format1::note);
  }

  private static void editBytes(
      JsonNode parent, String field, String name, BiFunction<String, Bytes, Bytes> conversion) {
    if (parent.path(field) instanceof BinaryNode old) {
      ((ObjectNode) parent)
          .put(field, conversion.apply(name, Bytes.wrap(old.binaryValue())).array());
    }
  }

  /** A record whose fields have not changed. */
  public static Bytes sameShape(Bytes value) {
    return convert(value, _ -> {});
  }

  private static Bytes convert(Bytes value, Consumer<JsonNode> edit) {
    if (!holds(value)) {
      return value;
    }
    JsonNode tree = tree(value);
    edit.accept(tree);
    return WireCodec.encode(tree);
  }
}

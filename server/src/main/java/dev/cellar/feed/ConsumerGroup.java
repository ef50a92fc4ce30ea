package dev.cellar.feed;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Wire;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A group as the catalog has it. Shards bring their notes into line with this: see {@link
 * AlignGroups}.
 *
 * @param start where it began, or was last rewound to
 */
public record ConsumerGroup(String name, GroupSettings settings, Start start, Edition edition) {
  /** Begins both the name of its attachment and that of its note. */
  static final String PREFIX = "group/";

  /**
   * The datastore's revisions at which a group last changed in three ways.
   *
   * @param created tells it from other groups that have had its name
   * @param placed when it was created or rewound
   * @param edited when anything was changed
   */
  public record Edition(long created, long placed, long edited) {
    static Edition first(long revision) {
      return new Edition(revision, revision, revision);
    }
  }

  static ConsumerGroup created(String name, GroupSettings settings, long revision) {
    return new ConsumerGroup(name, settings, settings.from(), Edition.first(revision));
  }

  /** In order of name. */
  public static List<ConsumerGroup> allOf(Datastore datastore) {
    return datastore.attachments().entrySet().stream()
        .filter(attachment -> attachment.getKey().startsWith(PREFIX))
        .map(attachment -> Wire.decode(attachment.getValue(), ConsumerGroup.class))
        .sorted(Comparator.comparing(ConsumerGroup::name))
        .toList();
  }

  static Optional<ConsumerGroup> find(Datastore datastore, String name) {
    return Optional.ofNullable(datastore.attachments().get(PREFIX + name))
        .map(bytes -> Wire.decode(bytes, ConsumerGroup.class));
  }

  ConsumerGroup edited(GroupSettings changed, long revision) {
    return new ConsumerGroup(
        name, changed, start, new Edition(edition.created, edition.placed, revision));
  }

  ConsumerGroup rewound(Start to, long revision) {
    return new ConsumerGroup(name, settings, to, new Edition(edition.created, revision, revision));
  }

  Map<String, Bytes> addedTo(Map<String, Bytes> attachments) {
    Map<String, Bytes> changed = new HashMap<>(attachments);
    changed.put(PREFIX + name, Wire.encode(this));
    return changed;
  }
}

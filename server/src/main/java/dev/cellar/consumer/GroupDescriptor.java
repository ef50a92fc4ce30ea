package dev.cellar.consumer;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.feed.FeedStart;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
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
public record GroupDescriptor(
    String name, GroupSettings settings, FeedStart start, Edition edition) {
  /** Begins both the name of its attachment and that of its note. */
  public static final String PREFIX = "group/";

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

  public static GroupDescriptor created(String name, GroupSettings settings, long revision) {
    return new GroupDescriptor(name, settings, settings.from(), Edition.first(revision));
  }

  /** In order of name. */
  public static List<GroupDescriptor> allOf(DatastoreDescriptor datastore) {
    return datastore.attachments().entrySet().stream()
        .filter(attachment -> attachment.getKey().startsWith(PREFIX))
        .map(attachment -> WireCodec.decode(attachment.getValue(), GroupDescriptor.class))
        .sorted(Comparator.comparing(GroupDescriptor::name))
        .toList();
  }

  static Optional<GroupDescriptor> find(DatastoreDescriptor datastore, String name) {
    return Optional.ofNullable(datastore.attachments().get(PREFIX + name))
        .map(bytes -> WireCodec.decode(bytes, GroupDescriptor.class));
  }

  GroupDescriptor edited(GroupSettings changed, long revision) {
    return new GroupDescriptor(
        name, changed, start, new Edition(edition.created, edition.placed, revision));
  }

  GroupDescriptor rewound(FeedStart to, long revision) {
    return new GroupDescriptor(
        name, settings, to, new Edition(edition.created, revision, revision));
  }

  public Map<String, Bytes> addedTo(Map<String, Bytes> attachments) {
    Map<String, Bytes> changed = new HashMap<>(attachments);
    changed.put(PREFIX + name, WireCodec.encode(this));
    return changed;
  }
}

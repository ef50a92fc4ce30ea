package dev.cellar.cli.transfer.mirror;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How far the mirror of a schema is, as the cluster keeps it.
 *
 * @param owner the run that wrote it
 * @param following false once a run has ended caught up, so that the application may have switched
 * @param position all before it is in the cells, but for what the tables' passes have yet to reach
 */
record Place(String owner, boolean following, LogPosition position, Map<String, Progress> tables) {
  static final String RECOPY = ". Pass --recopy to compare every row again and go on from now";

  /**
   * One table.
   *
   * @param key the columns of its primary key
   * @param writing the keys that the owner may have writes under way for
   * @param switched whether the last run that included it ended caught up
   */
  record Progress(List<String> key, @Nullable Pass pass, List<String> writing, boolean switched) {
    Progress switched(boolean now) {
      return new Progress(key, pass, writing, now);
    }

    Progress with(@Nullable Pass next) {
      return new Progress(key, next, writing, switched);
    }

    Progress writing(Collection<String> keys) {
      return new Progress(key, pass, List.copyOf(keys), switched);
    }
  }
}

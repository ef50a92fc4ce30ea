package dev.cellar.sql;

import java.util.ArrayList;
import java.util.List;

/** Cuts a list into groups of a few fixed sizes, so that few statements need preparing. */
public final class StatementGroups {
  private StatementGroups() {}

  /** Each group's size is a power of two, reached by repeating its last item. */
  static <T> List<List<T>> padded(List<T> items, int most) {
    List<List<T>> groups = new ArrayList<>();
    for (int start = 0; start < items.size(); start += most) {
      List<T> group = new ArrayList<>(items.subList(start, Math.min(items.size(), start + most)));
      while (Integer.bitCount(group.size()) != 1) {
        group.add(group.getLast());
      }
      groups.add(group);
    }
    return groups;
  }

  /** Each group's size is a power of two, the largest that what is left can fill. */
  public static <T> List<List<T>> exact(List<T> items, int most) {
    List<List<T>> groups = new ArrayList<>();
    for (int start = 0; start < items.size(); start += groups.getLast().size()) {
      groups.add(
          items.subList(
              start, start + Integer.highestOneBit(Math.min(most, items.size() - start))));
    }
    return groups;
  }
}

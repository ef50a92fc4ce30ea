package dev.cellar.sql;

import dev.cellar.model.RequestRecord;
import java.util.ArrayList;
import java.util.List;

/** Records to insert into the {@link RequestTable}, grouped as they are added. */
public final class RequestRows {
  private final PartitionGroups<RequestRecord> packed = new PartitionGroups<>();
  private final List<RequestRecord> unpacked = new ArrayList<>();

  public static RequestRows of(List<RequestRecord> records) {
    RequestRows rows = new RequestRows();
    records.forEach(rows::add);
    return rows;
  }

  public void add(RequestRecord record) {
    switch (record.lifetime()) {
      case RETRY -> packed.add(record.partition(), record);
      case DAY -> unpacked.add(record);
    }
  }

  /** The records that last five minutes. The same records give the same packs. */
  public List<RequestPack> packs() {
    List<RequestPack> packs = new ArrayList<>();
    packed.groups().forEach(group -> packs.addAll(RequestPack.of(group)));
    return packs;
  }

  /** The records that get rows of their own. */
  List<RequestRecord> unpacked() {
    return unpacked;
  }
}

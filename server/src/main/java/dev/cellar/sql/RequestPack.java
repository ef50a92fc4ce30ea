package dev.cellar.sql;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.Bytes;
import dev.cellar.util.Varints;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Records of five minutes that share one SQL row: some of one partition, oldest first. Nearly every
 * write leaves such a record and few are ever read, so a row for each would be wasted work.
 */
public record RequestPack(List<RequestRecord> records) {
  /** Under this, InnoDB keeps a value in its row's own page. */
  private static final int MAX_BYTES = 7000;

  /** Where a pack is stored. */
  public record Key(long partition, long first, long last) {
    public static final Key BEFORE_ALL = new Key(0, 0, 0);
  }

  /** Packs records of one partition, which it sorts. */
  static List<RequestPack> of(List<RequestRecord> records) {
    records.sort(Comparator.comparingLong(RequestRecord::position));
    List<RequestPack> packs = new ArrayList<>();
    for (int start = 0, end; start < records.size(); start = end) {
      end = endOfPack(records, start);
      packs.add(new RequestPack(records.subList(start, end)));
    }
    return packs;
  }

  private static int endOfPack(List<RequestRecord> records, int start) {
    int end = start;
    for (int bytes = 0; end < records.size(); end++) {
      bytes += mostBytes(records.get(end));
      if (bytes > MAX_BYTES) {
        break;
      }
    }
    return end;
  }

  public Key key() {
    RequestRecord first = records.getFirst();
    return new Key(first.partition(), first.position(), records.getLast().position());
  }

  /** Each position is stored as its distance from the one before. */
  Bytes encode() {
    ByteBuffer out = ByteBuffer.allocate(MAX_BYTES);
    long position = 0;
    for (RequestRecord record : records) {
      Varints.put(out, record.digest());
      Varints.put(out, record.token());
      Varints.put(out, record.position() - position);
      Varints.put(out, record.version());
      out.putLong(record.fingerprint());
      position = record.position();
    }
    return Bytes.wrap(Arrays.copyOf(out.array(), out.position()));
  }

  static RequestPack decode(long partition, Bytes encoded) {
    List<RequestRecord> records = new ArrayList<>();
    long position = 0;
    for (ByteBuffer in = ByteBuffer.wrap(encoded.array()); in.hasRemaining(); ) {
      Bytes digest = Varints.bytes(in);
      Bytes token = Varints.bytes(in);
      position += Varints.number(in);
      long version = Varints.number(in);
      records.add(
          new RequestRecord(
              digest, RequestId.Lifetime.RETRY, token, partition, position, version, in.getLong()));
    }
    return new RequestPack(records);
  }

  private static int mostBytes(RequestRecord record) {
    return record.digest().length() + record.token().length() + 3 + 3 * Varints.MAX_BYTES;
  }
}

package dev.cellar.shard.state;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.Lifetime;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Varints;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A shard's log entry: the format version, the two ids, the clock, and then tagged effects. The
 * effects that come with every write are laid out by hand, since each replica decodes them; others
 * go through {@link WireCodec}. Numbers are big-endian or {@link Varints}, and byte strings follow
 * their length.
 */
public final class BatchCodec {
  private static final byte OTHER = 0;

  /** Only the migration leaves these, in the entries of format 1. */
  private static final byte FORMAT_1_APPEND = 1;

  private static final byte REMEMBER = 2;
  private static final byte APPEND = 4;

  /** The record of the request that made the version last before it, without what that says. */
  private static final byte REMEMBER_APPEND = 5;

  private static final byte PUT_ENTRIES = 6;

  /** Not an effect: see {@link EffectBatch#surrenders}. */
  private static final byte SURRENDER = 0x7f;

  private static final int HEADER_BYTES = 1 + 5 * Long.BYTES;

  /** What a whole record takes beside its byte strings. */
  private static final int REMEMBER_BYTES = 1 + 4 * Long.BYTES + 3 * Integer.BYTES;

  private BatchCodec() {}

  public static Bytes encode(EffectBatch batch) {
    int size = HEADER_BYTES + (batch.surrenders() ? 1 : 0);
    List<Consumer<ByteBuffer>> writers = new ArrayList<>(batch.effects().size());
    CellVersion last = null;
    for (Effect effect : batch.effects()) {
      switch (effect) {
        case Effect.Append append -> {
          last = append.cell();
          size += size(append, batch.clock());
          writers.add(out -> put(out.put(APPEND), append, batch.clock()));
        }
        case Effect.Remember(var request) -> {
          if (last != null && made(request, last)) {
            size += 1 + Varints.size(request.digest()) + Long.BYTES;
            size += Varints.size(request.lifetime().seconds());
            writers.add(out -> putBriefly(out.put(REMEMBER_APPEND), request));
          } else {
            size += REMEMBER_BYTES + request.digest().length() + request.token().length();
            writers.add(out -> put(out.put(REMEMBER), request));
          }
        }
        case Effect.PutEntries(var datastore, var partition, var entries) -> {
          Bytes packed = Bytes.wrap(entries.pack());
          size += 1 + 2 * Long.BYTES + Integer.BYTES + packed.length();
          writers.add(
              out -> put(out.put(PUT_ENTRIES).putLong(datastore).putLong(partition), packed));
        }
        case Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.PurgeEntries _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {
          Bytes encoded = WireCodec.encode(effect, Effect.class);
          size += 1 + Integer.BYTES + encoded.length();
          writers.add(out -> put(out.put(OTHER), encoded));
        }
      }
    }
    ByteBuffer out = ByteBuffer.allocate(size).put((byte) WireCodec.FORMAT);
    out.putLong(batch.id().term()).putLong(batch.id().counter());
    out.putLong(batch.previous().term()).putLong(batch.previous().counter());
    out.putLong(batch.clock());
    if (batch.surrenders()) {
      out.put(SURRENDER);
    }
    writers.forEach(writer -> writer.accept(out));
    if (out.hasRemaining()) {
      throw new IllegalStateException("a log entry is shorter than its effects said");
    }
    return Bytes.wrap(out.array());
  }

  public static EffectBatch decode(ByteBuffer entry) {
    ByteBuffer in = entry.slice();
    WireCodec.checkFormat(in.get());
    EffectBatch.Id id = new EffectBatch.Id(in.getLong(), in.getLong());
    EffectBatch.Id previous = new EffectBatch.Id(in.getLong(), in.getLong());
    long clock = in.getLong();
    boolean surrenders = in.hasRemaining() && in.get(HEADER_BYTES) == SURRENDER;
    in.position(HEADER_BYTES + (surrenders ? 1 : 0));
    List<Effect> effects = new ArrayList<>();
    CellVersion last = null;
    while (in.hasRemaining()) {
      byte tag = in.get();
      effects.add(
          switch (tag) {
            case APPEND -> {
              Effect.Append append = append(in, clock, last);
              last = append.cell();
              yield append;
            }
            case REMEMBER_APPEND -> new Effect.Remember(requestOf(requireNonNull(last), in));
            case FORMAT_1_APPEND -> format1Append(in);
            case REMEMBER -> new Effect.Remember(request(in));
            case PUT_ENTRIES ->
                new Effect.PutEntries(
                    in.getLong(), in.getLong(), IndexEntries.unpack(bytes(in).array()));
            case OTHER -> WireCodec.decode(bytes(in), Effect.class);
            default -> throw new IllegalStateException("no effect has the tag " + tag);
          });
    }
    return new EffectBatch(id, previous, clock, effects, surrenders);
  }

  private static int size(Effect.Append append, long clock) {
    CellVersion cell = append.cell();
    CellKey key = cell.key();
    return 2
        + Varints.size(append.datastore())
        + Varints.size(key.token())
        + Varints.size(key.row())
        + Varints.size(key.column())
        + Varints.size(cell.version())
        + Varints.size(cell.partition())
        + Varints.size(clock - cell.position())
        + Varints.size(cell.position() - cell.time())
        + Varints.size(cell.replaces())
        + Varints.size(cell.expires())
        + Varints.size(body(cell));
  }

  private static void put(ByteBuffer out, Effect.Append append, long clock) {
    CellVersion cell = append.cell();
    Varints.put(out, append.datastore());
    Varints.put(out, cell.key().token());
    Varints.put(out, cell.key().row());
    Varints.put(out, cell.key().column());
    Varints.put(out, cell.version());
    Varints.put(out, cell.partition());
    Varints.put(out, clock - cell.position());
    Varints.put(out, cell.position() - cell.time());
    Varints.put(out, cell.replaces());
    Varints.put(out, cell.expires());
    out.put(cell.lifetimeSource().code());
    Varints.put(out, body(cell));
  }

  /** It shares the name of its column with the last version if it can, which spares the heap. */
  private static Effect.Append append(ByteBuffer in, long clock, @Nullable CellVersion last) {
    long datastore = Varints.number(in);
    Bytes token = Varints.bytes(in);
    Bytes row = Varints.bytes(in);
    Bytes column = Varints.bytes(in);
    if (last != null && last.key().column().equals(column)) {
      column = last.key().column();
    }
    CellKey key = new CellKey(token, row, column);
    long version = Varints.number(in);
    long partition = Varints.number(in);
    long position = clock - Varints.number(in);
    long time = position - Varints.number(in);
    long replaces = Varints.number(in);
    long expires = Varints.number(in);
    Lifetime.Source source = Lifetime.Source.ofCode(in.get());
    Bytes body = Varints.bytes(in);
    return new Effect.Append(
        datastore,
        new CellVersion(
            key,
            version,
            partition,
            position,
            time,
            replaces,
            expires,
            source,
            body.length(),
            body.length() == 0 ? null : body));
  }

  private static Effect format1Append(ByteBuffer in) {
    long datastore = in.getLong();
    CellKey key = new CellKey(bytes(in), bytes(in), bytes(in));
    long version = in.getLong();
    long partition = in.getLong();
    long position = in.getLong();
    long expires = in.getLong();
    Bytes body = bytes(in);
    return new Effect.Append(
        datastore,
        new CellVersion(
            key,
            version,
            partition,
            position,
            expires,
            body.length(),
            body.length() == 0 ? null : body));
  }

  private static Bytes body(CellVersion cell) {
    return cell.deleted() ? Bytes.EMPTY : requireNonNull(cell.body());
  }

  private static boolean made(RequestRecord request, CellVersion cell) {
    return request.position() == cell.position()
        && request.partition() == cell.partition()
        && request.version() == cell.version()
        && request.token().equals(cell.key().token());
  }

  private static void putBriefly(ByteBuffer out, RequestRecord request) {
    Varints.put(out, request.digest());
    Varints.put(out, request.lifetime().seconds());
    out.putLong(request.fingerprint());
  }

  private static RequestRecord requestOf(CellVersion cell, ByteBuffer in) {
    return new RequestRecord(
        Varints.bytes(in),
        RequestId.Lifetime.ofSeconds((int) Varints.number(in)),
        cell.key().token(),
        cell.partition(),
        cell.position(),
        cell.version(),
        in.getLong());
  }

  private static void put(ByteBuffer out, RequestRecord request) {
    put(out, request.digest());
    out.putInt(request.lifetime().seconds());
    put(out, request.token());
    out.putLong(request.partition()).putLong(request.position());
    out.putLong(request.version()).putLong(request.fingerprint());
  }

  private static RequestRecord request(ByteBuffer in) {
    return new RequestRecord(
        bytes(in),
        RequestId.Lifetime.ofSeconds(in.getInt()),
        bytes(in),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.getLong());
  }

  private static void put(ByteBuffer out, Bytes bytes) {
    out.putInt(bytes.length()).put(bytes.array());
  }

  private static Bytes bytes(ByteBuffer in) {
    byte[] array = new byte[in.getInt()];
    in.get(array);
    return Bytes.wrap(array);
  }
}

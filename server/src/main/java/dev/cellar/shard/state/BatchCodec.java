package dev.cellar.shard.state;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A shard's log entry: the format version, the two ids, the clock, and then tagged effects. The two
 * effects of every write are laid out by hand, since each replica decodes them; others go through
 * {@link WireCodec}. Numbers are big-endian, and byte strings follow their length.
 */
public final class BatchCodec {
  private static final byte OTHER = 0;

  /** Only the migration leaves these, in the entries of format 1. */
  private static final byte APPEND = 1;

  private static final byte REMEMBER = 2;

  /**
   * An append, after what format 1 lacked: who chose its lifetime, its time and what it replaces.
   */
  private static final byte APPEND_WHOLE = 3;

  /** Not an effect: see {@link EffectBatch#surrenders}. */
  private static final byte SURRENDER = 0x7f;

  private static final int HEADER_BYTES = 1 + 5 * Long.BYTES;

  /** What the two effects take beside their byte strings. */
  private static final int APPEND_BYTES = 2 + 7 * Long.BYTES + 4 * Integer.BYTES;

  private static final int REMEMBER_BYTES = 1 + 4 * Long.BYTES + 3 * Integer.BYTES;

  private BatchCodec() {}

  public static Bytes encode(EffectBatch batch) {
    int size = HEADER_BYTES + (batch.surrenders() ? 1 : 0);
    List<Consumer<ByteBuffer>> writers = new ArrayList<>();
    for (Effect effect : batch.effects()) {
      switch (effect) {
        case Effect.Append append -> {
          size += size(append.cell());
          writers.add(out -> put(out, append));
        }
        case Effect.Remember(var request) -> {
          size += REMEMBER_BYTES + request.digest().length() + request.token().length();
          writers.add(out -> put(out.put(REMEMBER), request));
        }
        case Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.PutEntries _,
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
    while (in.hasRemaining()) {
      byte tag = in.get();
      effects.add(
          switch (tag) {
            case APPEND -> append(in, Lifetime.Source.UNRECORDED, 0, CellVersion.UNRECORDED);
            case APPEND_WHOLE ->
                append(in, Lifetime.Source.ofCode(in.get()), in.getLong(), in.getLong());
            case REMEMBER -> new Effect.Remember(request(in));
            case OTHER -> WireCodec.decode(bytes(in), Effect.class);
            default -> throw new IllegalStateException("no effect has the tag " + tag);
          });
    }
    return new EffectBatch(id, previous, clock, effects, surrenders);
  }

  private static int size(CellVersion cell) {
    CellKey key = cell.key();
    return APPEND_BYTES
        + key.token().length()
        + key.row().length()
        + key.column().length()
        + cell.size();
  }

  private static void put(ByteBuffer out, Effect.Append append) {
    CellVersion cell = append.cell();
    out.put(APPEND_WHOLE).put(cell.lifetimeSource().code());
    out.putLong(cell.position() - cell.time()).putLong(cell.replaces());
    out.putLong(append.datastore());
    put(out, cell.key().token());
    put(out, cell.key().row());
    put(out, cell.key().column());
    out.putLong(cell.version()).putLong(cell.partition());
    out.putLong(cell.position()).putLong(cell.expires());
    put(out, cell.deleted() ? Bytes.EMPTY : requireNonNull(cell.body()));
  }

  /** {@code lag} is how far the time lies before the position. */
  private static Effect append(ByteBuffer in, Lifetime.Source source, long lag, long replaces) {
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
            position - lag,
            replaces,
            expires,
            source,
            body.length(),
            body.length() == 0 ? null : body));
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

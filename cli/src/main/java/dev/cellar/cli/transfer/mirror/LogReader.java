package dev.cellar.cli.transfer.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStream;
import dev.cellar.cli.CommandException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Configuration;

/**
 * Decodes the binary log event by event, in memory that does not grow with rows or transactions.
 */
final class LogReader implements AutoCloseable {
  private static final int HEADER = 19;
  private static final int ROTATE = 4;
  private static final int FORMAT = 15;
  private static final int PAYLOAD = 40;
  private static final int ARTIFICIAL = 0x20;
  private static final int IGNORABLE = 0x80;
  private static final int LONGEST_SQL = 1 << 20;
  private static final LogEvent OTHER = new LogEvent.Other();

  /** Events that only go with a statement, describe the log, or end a transaction. */
  private static final Set<Integer> WITHOUT_EFFECT =
      Set.of(5, 9, 11, 13, 14, 16, 17, 27, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164);

  /** Finds a table of the log among those that are mirrored. */
  interface Tables {
    @Nullable MirroredTable find(String database, String table);
  }

  private record Header(long seconds, int type, long server, long length, long next, int flags) {
    static Header read(InputStream stream) throws IOException {
      LogInput in = new LogInput(stream, HEADER);
      return new Header(
          in.number(4),
          (int) in.number(1),
          in.number(4),
          in.number(4),
          in.number(4),
          (int) in.number(2));
    }
  }

  /** An event of the stream whose body is being read. */
  private record Frame(Header header, InputStream raw, CRC32 sum, LogInput body) {}

  /** A compressed transaction whose events are being read. */
  private record Payload(Frame frame, InputStream events) {}

  private record Mapped(MirroredTable table, RowImages images) {}

  private final LogConnection connection;
  private final Tables tables;
  private final Map<Long, Optional<Mapped>> mapped = new HashMap<>();
  private LogPosition position;
  private @Nullable Payload payload;
  private boolean described;
  private boolean stopped;
  private int checksumBytes;
  private long seconds;

  /** Reads up to the file's description, so that {@link #position} has its stamp. */
  LogReader(Configuration url, LogPosition from, Tables tables) throws IOException {
    this.tables = tables;
    position = from;
    connection = new LogConnection(url, from);
    try {
      while (!described) {
        next();
      }
    } catch (IOException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** Where the last whole event ended. */
  LogPosition position() {
    return position;
  }

  /** When the source began the statement of the last event. */
  Instant time() {
    return Instant.ofEpochSecond(seconds);
  }

  LogEvent next() throws IOException {
    if (payload != null) {
      return nextOf(payload);
    }
    InputStream raw = connection.next();
    CRC32 sum = new CRC32();
    InputStream checked = new CheckedInputStream(raw, sum);
    Header header = Header.read(checked);
    if (header.type == FORMAT) {
      return describe(header, raw.readAllBytes());
    }
    if (!described) {
      raw.readAllBytes(); // It names the file that was asked for.
      return OTHER;
    }
    LogInput body = new LogInput(checked, header.length - HEADER - checksumBytes);
    Frame frame = new Frame(header, raw, sum, body);
    if (header.type == PAYLOAD) {
      payload = new Payload(frame, decompressed(body));
      return OTHER;
    }
    if (header.type == ROTATE) {
      long offset = body.number(8);
      position = new LogPosition(new String(body.bytes(body.left()), UTF_8), offset, 0);
      raw.readAllBytes();
      return OTHER;
    }
    LogEvent event = decode(header, body);
    finish(frame);
    return event;
  }

  @Override
  public void close() throws IOException {
    connection.close();
    if (payload != null) {
      payload.events.close();
    }
  }

  private LogEvent describe(Header header, byte[] body) {
    checksumBytes = body[body.length - 5] == 1 ? 4 : 0;
    boolean firstSinceStart = ByteBuffer.wrap(body).getInt(52) != 0;
    boolean crashed = firstSinceStart && !stopped;
    long offset = Math.max(position.offset(), header.next);
    position = new LogPosition(position.file(), offset, header.seconds << 32 | header.server);
    described = true;
    stopped = false;
    return crashed ? new LogEvent.Crash() : OTHER;
  }

  private void finish(Frame frame) throws IOException {
    frame.body.pass(frame.body.left());
    long stored = new LogInput(frame.raw, checksumBytes).number(checksumBytes);
    if (frame.raw.read() >= 0) {
      throw new CommandException("the binary log has a malformed event after " + position);
    }
    Header header = frame.header;
    if (header.next == 0 || (header.flags & ARTIFICIAL) != 0) {
      return;
    }
    if (checksumBytes > 0 && stored != frame.sum.getValue()) {
      throw new CommandException("the binary log is damaged after " + position + Place.RECOPY);
    }
    // An event has only the low 32 bits of its position.
    position = position.at(position.offset() + ((header.next - position.offset()) & 0xFFFFFFFFL));
  }

  private static InputStream decompressed(LogInput body) throws IOException {
    boolean zstd = true;
    for (long field = body.packed(); field != 0; field = body.packed()) {
      byte[] value = body.bytes(body.packed());
      zstd &= field != 2 || value[0] == 0;
    }
    return new BufferedInputStream(zstd ? new ZstdInputStream(body) : body);
  }

  private LogEvent nextOf(Payload open) throws IOException {
    open.events.mark(1);
    if (open.events.read() < 0) {
      open.events.close();
      payload = null;
      finish(open.frame);
      return OTHER;
    }
    open.events.reset();
    Header header = Header.read(open.events);
    LogInput body = new LogInput(open.events, header.length - HEADER);
    LogEvent event = decode(header, body);
    body.pass(body.left());
    return event;
  }

  private LogEvent decode(Header header, LogInput body) throws IOException {
    int type = header.type;
    seconds = header.seconds == 0 ? seconds : header.seconds;
    return switch (type) {
      case 33, 34, 42 -> begin(false); // MySQL's GTIDs: plain, anonymous and tagged.
      case 162 -> { // MariaDB's GTID.
        body.pass(12);
        yield begin((body.number(1) & 64) != 0);
      }
      case 2, 18, 165 -> query(type, body);
      case 3 -> {
        stopped = true;
        yield OTHER;
      }
      case 19 -> map(body);
      case 23, 30, 166, 169 -> rows(type, RowImages.Kind.INSERT, body);
      case 24, 31, 167, 170 -> rows(type, RowImages.Kind.UPDATE, body);
      case 25, 32, 168, 171 -> rows(type, RowImages.Kind.DELETE, body);
      case 39 -> rows(type, RowImages.Kind.PARTIAL_UPDATE, body);
      case 26 -> new LogEvent.Incident();
      case 38 -> new LogEvent.XaPrepare(body.number(1) != 0);
      default -> {
        if (!WITHOUT_EFFECT.contains(type) && (header.flags & IGNORABLE) == 0) {
          throw new CommandException(
              "the binary log has an event of the unknown type %d after %s"
                  .formatted(type, position));
        }
        yield OTHER;
      }
    };
  }

  private LogEvent begin(boolean xa) {
    mapped.clear();
    return new LogEvent.Begin(position, xa);
  }

  /** Type 18 is LOAD DATA as a statement, and 165 is compressed. */
  private static LogEvent query(int type, LogInput body) throws IOException {
    body.pass(8);
    long nameLength = body.number(1);
    body.pass(2);
    body.pass(body.number(2) + (type == 18 ? 13 : 0));
    String database = new String(body.bytes(nameLength), UTF_8);
    body.pass(1);
    LogInput text = type == 165 ? inflated(body) : body;
    String sql = new String(text.readNBytes(LONGEST_SQL), UTF_8);
    return new LogEvent.Query(database, sql, text.left() > 0);
  }

  private LogEvent map(LogInput body) throws IOException {
    long id = body.number(6);
    body.pass(2);
    MirroredTable table = tables.find(body.name(), body.name());
    mapped.put(
        id, table == null ? Optional.empty() : Optional.of(new Mapped(table, RowImages.of(body))));
    return OTHER;
  }

  /** Types from 166 on are MariaDB's compressed forms. */
  private LogEvent rows(int type, RowImages.Kind kind, LogInput body) throws IOException {
    Optional<Mapped> target = mapped.get(body.number(6));
    body.pass(2);
    if ((type >= 30 && type <= 39) || type >= 169) {
      body.pass(body.number(2) - 2);
    }
    int columns = (int) body.packed();
    if (target == null && columns > 0) {
      throw new CommandException("the binary log has rows of no table after " + position);
    }
    if (target == null || target.isEmpty()) {
      return OTHER;
    }
    BitSet first = body.bits(columns);
    BitSet second = kind.hasTwoImages() ? body.bits(columns) : first;
    Mapped table = target.get();
    return new LogEvent.Rows(
        table.table,
        table.images.read(
            kind, first, second, table.table.source().key(), type >= 166 ? inflated(body) : body));
  }

  private static LogInput inflated(LogInput body) throws IOException {
    long length = new BigInteger(1, body.bytes(body.number(1) & 7)).longValue();
    return new LogInput(new BufferedInputStream(new InflaterInputStream(body)), length);
  }
}

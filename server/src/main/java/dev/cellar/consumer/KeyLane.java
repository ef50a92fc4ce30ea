package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * What one key has left to do behind the frontier: its changes after the cursor, up to {@code
 * last}. It takes the same room however many those are.
 *
 * @param message in an unordered queue, the position of the lane's one message; else 0
 * @param notBefore the end of its rest, or 0
 * @param stalled whether a change should have been parked, but there was no room
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
record KeyLane(
    Bytes token,
    long message,
    DeliveryCursor cursor,
    long last,
    long notBefore,
    boolean stalled,
    @Nullable Replay replay) {
  /** At least the size that one has in a note, beside its token and its replay. */
  static final int BYTES = 96;

  /** What the changes that are kept in one order have in common. */
  record Key(Bytes token, long message) {}

  /** A row catching up after its dead letter. Up to {@code through}, the other rows are done. */
  record Replay(Bytes row, long through) {}

  static KeyLane of(Key key, DeliveryCursor cursor, long last) {
    return new KeyLane(key.token, key.message, cursor, last, 0, false, null);
  }

  Key key() {
    return new Key(token, message);
  }

  long after() {
    return cursor.after();
  }

  boolean finished() {
    return after() >= last;
  }

  /** Whether it has yet to do this change of its key. */
  boolean owes(CellVersion cell) {
    long position = cell.position();
    return position > after()
        && position <= last
        && (replay == null || position > replay.through || replay.row.equals(cell.key().row()));
  }

  /** Its changes up to a position are done. */
  KeyLane reaching(long position) {
    return position <= after()
        ? this
        : new KeyLane(
            token,
            message,
            cursor.reaching(position),
            last,
            0,
            false,
            replay == null || position >= replay.through ? null : replay);
  }

  KeyLane extendedTo(long position) {
    return position <= last
        ? this
        : new KeyLane(token, message, cursor, position, notBefore, stalled, replay);
  }

  KeyLane with(DeliveryCursor changed) {
    return new KeyLane(token, message, changed, last, notBefore, stalled, replay);
  }

  KeyLane resting(long until, boolean forLackOfRoom) {
    return new KeyLane(token, message, cursor, last, until, forLackOfRoom, replay);
  }

  KeyLane awake() {
    return resting(0, stalled);
  }

  /** Goes back for the changes of one row after a position. */
  KeyLane replaying(Bytes row, long from) {
    return from >= after()
        ? this
        : new KeyLane(
            token, message, DeliveryCursor.after(from), last, 0, false, new Replay(row, after()));
  }

  /** Without the changes after a position. */
  KeyLane cutAt(long position) {
    Replay cut = replay == null ? null : new Replay(replay.row, Math.min(replay.through, position));
    return new KeyLane(token, message, cursor, Math.min(last, position), notBefore, stalled, cut);
  }

  int bytes() {
    return BYTES + token.length() + (replay == null ? 0 : 32 + replay.row.length());
  }
}

package dev.cellar.cli.transfer.mirror;

import java.util.List;

/** What an event of the binary log means to the mirror. */
sealed interface LogEvent {
  /** An event that needs no action. */
  record Other() implements LogEvent {}

  /** A transaction, or a statement outside one, starts at this position. */
  record Begin(LogPosition position, boolean xa) implements LogEvent {}

  record XaPrepare(boolean onePhase) implements LogEvent {}

  /** SQL, of which {@code cut} says that only the start is here. */
  record Query(String database, String sql, boolean cut) implements LogEvent {}

  record Rows(MirroredTable table, List<RowImages.Keys> rows) implements LogEvent {}

  /** The first event since the source started, if it had not shut down cleanly. */
  record Crash() implements LogEvent {}

  /** The log says that it lacks something. */
  record Incident() implements LogEvent {}
}

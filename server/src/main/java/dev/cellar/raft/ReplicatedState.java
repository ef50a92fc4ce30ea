package dev.cellar.raft;

/** The state that a group's log builds. One thread at a time calls the methods that change it. */
public interface ReplicatedState {
  /**
   * Applies the next entry and returns whether it was accepted, which every replica decides alike.
   * It throws rather than skip an entry.
   */
  boolean apply(LogEntry entry);

  AppliedIndex applied();

  /** What would survive a crash. The log is never purged past it. */
  AppliedIndex durable();

  /** Returns once all that is applied is durable. */
  void flush();

  /** Replaces the state with a durable copy of a peer's. */
  void copyFrom(String address);
}

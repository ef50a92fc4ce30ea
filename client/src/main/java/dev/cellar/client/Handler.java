package dev.cellar.client;

/** What a {@link Trigger} runs. Several threads call it, but only one at a time for a shard key. */
@FunctionalInterface
public interface Handler {
  /**
   * Handles one change, which may have been delivered before. Returning acknowledges it. Throwing
   * has it retried, and in the end parked.
   *
   * @param once writes that take effect once, however often the change is delivered
   */
  void handle(Change change, Once once) throws Exception;
}

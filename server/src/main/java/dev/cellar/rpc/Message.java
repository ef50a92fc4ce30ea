package dev.cellar.rpc;

/**
 * A call to another node, answered with an {@code R}. Both are records that {@link WireCodec}
 * encodes.
 */
public interface Message<R> {
  /** Whether it may be sent again when its outcome is unknown. */
  default boolean repeatable() {
    return true;
  }

  /** Whether it changes nothing, so that an unknown outcome is just a failure. */
  default boolean readOnly() {
    return false;
  }

  /** Whether this reply means that something which its sender asked for may have been done. */
  default boolean tookEffect(R reply) {
    return !readOnly();
  }

  /**
   * A message whose handler often needs no wait, and is first tried on an event loop. All that the
   * handler calls must keep the rule of {@link dev.cellar.util.Blocking}.
   */
  interface Quick<R> extends Message<R> {}

  /** A message that changes nothing. */
  interface Query<R> extends Message<R> {
    @Override
    default boolean readOnly() {
      return true;
    }
  }
}

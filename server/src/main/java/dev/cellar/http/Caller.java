package dev.cellar.http;

import dev.cellar.auth.Identity;
import io.vertx.core.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** The other end of a request, for handlers that wait long or hand something out. */
public final class Caller {
  private final @Nullable SocketAddress address;
  private Identity identity = Identity.NOBODY;
  private @Nullable String datastore;
  private long waitNanos;
  private volatile boolean gone;
  private volatile Runnable onAnswerLost = () -> {};
  private volatile boolean canLoseAnswer;

  Caller(@Nullable SocketAddress address) {
    this.address = address;
  }

  /** Says who it is. A route that checks its callers itself calls this once it knows. */
  public void identify(Identity known) {
    identity = known;
  }

  /** Names the request's datastore for metrics and logs, where its path does not. */
  public void concerns(String name) {
    datastore = name;
  }

  @Nullable String datastore() {
    return datastore;
  }

  /** Says that it has asked to wait so long for news, which does not make its request slow. */
  public void mayWait(long millis) {
    waitNanos = millis * 1_000_000;
  }

  long waitNanos() {
    return waitNanos;
  }

  public Identity identity() {
    return identity;
  }

  public String actor() {
    return identity.actor();
  }

  /** The IP address that its connection comes from. */
  public String address() {
    return address == null ? "unknown" : address.hostAddress();
  }

  /** Whether it has hung up, so that no answer can reach it. */
  public boolean gone() {
    return gone;
  }

  /** The action runs if the handler's answer cannot be sent. It must not block. */
  public void ifAnswerIsLost(Runnable action) {
    onAnswerLost = action;
    canLoseAnswer = true;
  }

  /** Whether the answer hands something out, which is taken back if the answer is lost. */
  boolean canLoseAnswer() {
    return canLoseAnswer;
  }

  void hangUp() {
    gone = true;
  }

  void loseAnswer() {
    onAnswerLost.run();
  }
}

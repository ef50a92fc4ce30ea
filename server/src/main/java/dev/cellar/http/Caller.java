package dev.cellar.http;

/** The other end of a request, for handlers that wait long or hand something out. */
public final class Caller {
  private volatile boolean gone;
  private volatile Runnable onAnswerLost = () -> {};
  private volatile boolean canLoseAnswer;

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

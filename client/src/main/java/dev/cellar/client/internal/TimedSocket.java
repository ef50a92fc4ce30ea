package dev.cellar.client.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;

/**
 * A socket whose reads and writes end at a deadline, on an interrupt, or when any thread closes it.
 * The JDK's own has no timeout for writes, and cannot be interrupted. This one waits in a selector,
 * so it needs no timer. It has only what HTTP and TLS use.
 */
final class TimedSocket extends Socket {
  /** The JDK copies through a native buffer of the size asked for, and keeps it with the thread. */
  private static final int MAX_TRANSFER_BYTES = 256 << 10;

  private final SocketChannel channel = SocketChannel.open();
  private final Selector selector;
  private final SelectionKey key;
  private final ByteBuffer probe = ByteBuffer.allocate(1);
  private long deadline;

  /** Whether a read would most likely find nothing yet, and should wait first. */
  private boolean justWrote;

  TimedSocket() throws IOException {
    try {
      channel.configureBlocking(false);
      channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
      selector = Selector.open();
    } catch (IOException e) {
      channel.close();
      throw e;
    }
    key = channel.register(selector, 0);
  }

  /** Sets the deadline, by {@link System#nanoTime}, of all that follows. */
  void until(long deadline) {
    this.deadline = deadline;
  }

  void open(InetSocketAddress address) throws IOException {
    channel.connect(address);
    while (!channel.finishConnect()) {
      await(SelectionKey.OP_CONNECT);
    }
  }

  /** Whether the other end has neither hung up nor sent anything. It does not wait. */
  boolean quiet() {
    try {
      return channel.read(probe.clear()) == 0;
    } catch (IOException e) {
      return false;
    }
  }

  @Override
  public boolean isConnected() {
    return channel.isConnected();
  }

  @Override
  public int getPort() {
    return channel.socket().getPort();
  }

  @Override
  public InputStream getInputStream() {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
      }

      @Override
      public int read(byte[] into, int offset, int most) throws IOException {
        return most == 0
            ? 0
            : receive(ByteBuffer.wrap(into, offset, Math.min(most, MAX_TRANSFER_BYTES)));
      }
    };
  }

  @Override
  public OutputStream getOutputStream() {
    return new OutputStream() {
      @Override
      public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int sent = 0; sent < length; ) {
          sent +=
              send(
                  ByteBuffer.wrap(
                      bytes, offset + sent, Math.min(length - sent, MAX_TRANSFER_BYTES)));
        }
      }
    };
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized") // Each part is safe to close twice.
  public void close() throws IOException {
    try (selector;
        channel) {
      super.close();
    }
  }

  private int receive(ByteBuffer into) throws IOException {
    millisLeft(); // A reply that never stops must end too.
    int count = justWrote ? 0 : channel.read(into);
    justWrote = false;
    while (count == 0) {
      await(SelectionKey.OP_READ);
      count = channel.read(into);
    }
    return count;
  }

  private int send(ByteBuffer bytes) throws IOException {
    justWrote = true;
    int count = channel.write(bytes);
    if (count == 0) {
      await(SelectionKey.OP_WRITE);
    }
    return count;
  }

  /** May return early. */
  private void await(int readiness) throws IOException {
    try {
      key.interestOps(readiness);
      selector.select(ready -> {}, millisLeft());
    } catch (ClosedSelectorException | CancelledKeyException e) {
      throw (IOException) new ClosedChannelException().initCause(e);
    }
  }

  /** Never 0, which means no limit. */
  private long millisLeft() throws IOException {
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException();
    }
    long nanos = deadline - System.nanoTime();
    if (nanos <= 0) {
      throw new SocketTimeoutException();
    }
    return nanos / 1_000_000 + 1;
  }
}

package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.util.Bytes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ServerChannel;
import io.netty.util.ReferenceCountUtil;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.impl.transports.NioTransport;
import io.vertx.core.net.impl.ConnectionBase;
import io.vertx.core.transport.Transport;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * Closes connections that stall, idle or are too many. A connection's clock runs only while the
 * peer owes the next step, never while a handler works, so a long poll is no stall. All of this
 * runs on the one event loop.
 */
final class Connections {
  private static final long SMALL_HEAD_BYTES = 16 << 10;
  private static final int PIECE_BYTES = 128 << 10;
  private static final int MAX_UNREAD_ANSWERS = 256;

  private final HttpLimits limits;

  /** Those that wait for their peer, the longest without progress first. */
  private final SequencedSet<Link> waiting = new LinkedHashSet<>();

  private int open;
  private long headBytes;

  Connections(HttpLimits limits) {
    this.limits = limits;
  }

  static Link of(HttpServerRequest request) {
    return ((ConnectionBase) request.connection()).channel().pipeline().get(Link.class);
  }

  void closeOverdue() {
    long now = System.nanoTime();
    waiting.stream().filter(link -> now - link.deadline > 0).toList().forEach(Link::close);
  }

  /**
   * Watches each socket from when it is accepted. Vert.x's own hook comes only after the TLS
   * handshake, too late to count the sockets that never finish one.
   */
  final class AcceptHook implements Transport {
    @Override
    public String name() {
      return NIO.name();
    }

    @Override
    public boolean available() {
      return true;
    }

    @Override
    public @Nullable Throwable unavailabilityCause() {
      return null;
    }

    @Override
    public NioTransport implementation() {
      return new NioTransport() {
        @Override
        public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
          ChannelFactory<? extends ServerChannel> plain = super.serverChannelFactory(domainSocket);
          return () -> watched(plain.newChannel());
        }
      };
    }

    private ServerChannel watched(ServerChannel listener) {
      listener
          .pipeline()
          .addFirst(
              new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object accepted) {
                  ((Channel) accepted).pipeline().addFirst(new Link());
                  context.fireChannelRead(accepted);
                }
              });
      return listener;
    }
  }

  /** One connection. */
  final class Link extends ChannelInboundHandlerAdapter {
    private @Nullable ChannelHandlerContext context;
    private @Nullable Boolean member;
    private long deadline;
    private long head;
    private int unread;
    private boolean receiving;
    private boolean working;
    private boolean closed;

    @Override
    public void channelActive(ChannelHandlerContext active) {
      context = active;
      open++;
      awaitPeer();
      active.fireChannelActive();
      // Refusing the newcomer would let idle connections lock everyone out, other nodes too.
      if (open > limits.connections()) {
        waiting.getFirst().close();
      }
    }

    @Override
    public void channelRead(ChannelHandlerContext active, Object message) {
      int bytes = ((ByteBuf) message).readableBytes();
      if (receiving) {
        progressed(bytes);
      } else if (idle() && !closed) {
        deadline = Math.min(deadline, System.nanoTime() + limits.stall().toNanos());
        head += bytes;
        headBytes += bytes;
        if (head > SMALL_HEAD_BYTES && headBytes > limits.bytes()) {
          close();
          ReferenceCountUtil.release(message);
          return;
        }
      }
      active.fireChannelRead(message);
    }

    @Override
    public void channelInactive(ChannelHandlerContext inactive) {
      forget();
      inactive.fireChannelInactive();
    }

    /** Whether the peer showed a certificate. The handshake lets through only this cluster's. */
    boolean member(@Nullable SSLSession session) {
      if (member == null) {
        try {
          member = session != null && session.getPeerCertificates().length > 0;
        } catch (SSLPeerUnverifiedException e) {
          member = false;
        }
      }
      return member;
    }

    void headArrived() {
      dropHead();
      receiving = true;
      awaitPeer();
    }

    void bodyArrived() {
      receiving = false;
      awaitPeer();
    }

    void handlerStarted() {
      working = true;
      waiting.remove(this);
    }

    /**
     * Sends an answer piece by piece, which tells a slow reader from one that has stopped. The
     * future completes once the answer has left, or cannot.
     */
    Future<Void> send(HttpServerResponse out, Response response) {
      if (out.closed() || out.headWritten()) {
        return Future.succeededFuture();
      }
      out.setStatusCode(response.status()).putHeader("X-Content-Type-Options", "nosniff");
      response.headers().forEach(out::putHeader);
      if (response.body().length() > PIECE_BYTES) {
        out.putHeader("Content-Length", Integer.toString(response.body().length()));
      }
      working = false;
      unread++;
      awaitPeer();
      if (unread > MAX_UNREAD_ANSWERS) {
        close();
      }
      Promise<Void> done = Promise.promise();
      sendFrom(out, response.body(), 0, done);
      return done.future()
          .andThen(_ -> {
            unread--;
            awaitPeer();
          });
    }

    private void sendFrom(HttpServerResponse out, Bytes body, int offset, Promise<Void> done) {
      int length = Math.min(PIECE_BYTES, body.length() - offset);
      Buffer piece = Buffer.buffer(length).appendBytes(body.array(), offset, length);
      if (offset + length == body.length()) {
        var _ = out.end(piece).onComplete(done);
        return;
      }
      var _ =
          out.write(piece)
              .onFailure(done::fail)
              .onSuccess(_ -> {
                progressed(length);
                sendFrom(out, body, offset + length, done);
              });
    }

    private void progressed(long bytes) {
      long earned = bytes * 1_000_000_000 / HttpLimits.SLOWEST_BYTES_PER_SECOND;
      waitUntil(Math.min(deadline + earned, System.nanoTime() + limits.stall().toNanos()));
    }

    /** Closes the socket at once, without waiting to send what is left. */
    void close() {
      forget();
      var _ = requireNonNull(context).close();
    }

    private boolean idle() {
      return !receiving && !working && unread == 0;
    }

    private void awaitPeer() {
      boolean used = member != null;
      waitUntil(System.nanoTime() + (used && idle() ? limits.idle() : limits.stall()).toNanos());
    }

    private void waitUntil(long time) {
      deadline = time;
      if (!working && !closed) {
        waiting.addLast(this);
      }
    }

    private void dropHead() {
      headBytes -= head;
      head = 0;
    }

    private void forget() {
      if (!closed) {
        closed = true;
        open--;
        waiting.remove(this);
        dropHead();
      }
    }
  }
}

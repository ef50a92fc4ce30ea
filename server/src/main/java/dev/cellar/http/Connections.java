package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ServerChannel;
import io.netty.util.ReferenceCountUtil;
import io.vertx.core.Completable;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.impl.transports.NioTransport;
import io.vertx.core.net.impl.ConnectionBase;
import io.vertx.core.transport.Transport;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * Closes connections that stall, idle or are too many. A connection's clock runs only while the
 * peer owes the next step, never while a handler works, so a long poll is no stall. Each connection
 * is changed only on its own event loop.
 */
final class Connections {
  private static final CharSequence CONTENT_TYPE_OPTIONS =
      HttpHeaders.createOptimized("X-Content-Type-Options");
  private static final CharSequence NO_SNIFF = HttpHeaders.createOptimized("nosniff");
  private static final long SMALL_HEAD_BYTES = 16 << 10;
  private static final int PIECE_BYTES = 128 << 10;

  /** Low enough that small answers reach it before Netty's own buffer is full. */
  private static final int MAX_UNREAD_ANSWERS = 64;

  /** Vert.x flushes only after all the requests of one read, which may be a long pipeline. */
  private static final int MAX_UNFLUSHED_ANSWERS = 16;

  private final HttpLimits limits;
  private final long stallNanos;
  private final long idleNanos;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private final AtomicLong headBytes = new AtomicLong();

  Connections(HttpLimits limits) {
    this.limits = limits;
    stallNanos = limits.stall().toNanos();
    idleNanos = limits.idle().toNanos();
  }

  static Link of(HttpServerRequest request) {
    return ((ConnectionBase) request.connection()).channel().pipeline().get(Link.class);
  }

  void closeOverdue() {
    long now = System.nanoTime();
    for (Link link : links) {
      if (link.overdue(now)) {
        link.onItsLoop(() -> {
          if (link.overdue(now)) {
            link.close();
          }
        });
      }
    }
  }

  /** Closes the connection that has waited longest for its peer, unless all are at work. */
  private synchronized void closeStalest() {
    Link stalest = null;
    for (Link link : links) {
      if (!link.working
          && !link.chosen
          && (stalest == null || link.lastProgress - stalest.lastProgress < 0)) {
        stalest = link;
      }
    }
    if (stalest != null) {
      stalest.chosen = true;
      stalest.onItsLoop(stalest::makeRoom);
    }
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
    private @Nullable String checkedHost;
    private final QuickAttempts attempts = new QuickAttempts();
    private volatile long deadline;
    private volatile long lastProgress;
    private volatile boolean working;
    private volatile boolean chosen;
    private long head;
    private int unread;
    private boolean receiving;
    private boolean closed;

    @Override
    public void channelActive(ChannelHandlerContext active) {
      context = active;
      awaitPeer();
      links.add(this);
      active.fireChannelActive();
      // Refusing the newcomer would let idle connections lock everyone out, other nodes too.
      if (links.size() > limits.connections()) {
        closeStalest();
      }
    }

    @Override
    public void channelRead(ChannelHandlerContext active, Object message) {
      int bytes = ((ByteBuf) message).readableBytes();
      if (receiving) {
        progressed(bytes);
      } else if (idle() && !closed) {
        deadline = Math.min(deadline, System.nanoTime() + stallNanos);
        head += bytes;
        if (headBytes.addAndGet(bytes) > limits.bytes() && head > SMALL_HEAD_BYTES) {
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

    /** See {@link AccessCheck#checkOrigin}. A connection's requests mostly name the same host. */
    void checkOrigin(String ownHost, @Nullable String host, @Nullable String origin) {
      if (origin != null || host == null || !host.equals(checkedHost)) {
        AccessCheck.checkOrigin(ownHost, host, origin);
        checkedHost = host;
      }
    }

    /** The answer of a handler that runs right here, or null if it has yet to be run. */
    @Nullable Response attempt(Blocking attempt, Supplier<Response> handler) {
      return attempts.attempt(attempt, handler);
    }

    void headArrived() {
      dropHead();
      receiving = true;
      awaitPeer();
    }

    void bodyDropped() {
      receiving = false;
      awaitPeer();
    }

    void handlerStarted() {
      receiving = false;
      working = true;
    }

    /**
     * Sends an answer piece by piece, which tells a slow reader from one that has stopped. {@code
     * done} hears once the answer has left, or cannot.
     */
    void send(HttpServerResponse out, Response response, Completable<Void> done) {
      if (out.closed() || out.headWritten()) {
        done.succeed();
        return;
      }
      MultiMap headers = out.setStatusCode(response.status()).headers();
      headers.set(CONTENT_TYPE_OPTIONS, NO_SNIFF);
      for (Response.Header header : response.headers()) {
        headers.set(header.name(), header.value());
      }
      if (response.body().length() > PIECE_BYTES) {
        headers.set("Content-Length", Integer.toString(response.body().length()));
      }
      if (unread >= MAX_UNFLUSHED_ANSWERS) {
        requireNonNull(context).channel().flush();
      }
      unread++;
      awaitPeer();
      working = false;
      if (unread > MAX_UNREAD_ANSWERS) {
        close();
      }
      sendFrom(
          out,
          response.body(),
          0,
          (_, failure) -> {
            unread--;
            awaitPeer();
            done.complete(null, failure);
          });
    }

    private void sendFrom(HttpServerResponse out, Bytes body, int offset, Completable<Void> done) {
      int length = Math.min(PIECE_BYTES, body.length() - offset);
      Buffer piece = BodyPieces.wrap(body, offset, length);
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
      long now = System.nanoTime();
      lastProgress = now;
      deadline = Math.min(deadline + earned, now + stallNanos);
    }

    private boolean overdue(long now) {
      return !working && now - deadline > 0;
    }

    /** It may have begun a request since it was chosen. */
    private void makeRoom() {
      if (working) {
        chosen = false;
        closeStalest();
      } else {
        close();
      }
    }

    private void onItsLoop(Runnable work) {
      requireNonNull(context).executor().execute(work);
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
      long now = System.nanoTime();
      lastProgress = now;
      deadline = now + (used && idle() ? idleNanos : stallNanos);
    }

    private void dropHead() {
      headBytes.addAndGet(-head);
      head = 0;
    }

    private void forget() {
      if (!closed) {
        closed = true;
        links.remove(this);
        dropHead();
      }
    }
  }
}

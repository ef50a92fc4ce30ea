package dev.cellar.client.internal;

import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.DefaultConnectionReuseStrategy;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.impl.io.DefaultHttpResponseParser;
import org.apache.hc.core5.http.io.SessionInputBuffer;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.jspecify.annotations.Nullable;

/**
 * One blocking HTTP/1.1 connection. It has no timeout and no retry of its own: any thread may close
 * it, which ends the exchange.
 */
final class Connection {
  /** A shared request of the usual size leaves in one write, and wakes the node once. */
  private static final int BUFFER_BYTES = 64 << 10;

  private static final Http1Config CONFIG =
      Http1Config.custom()
          .setBufferSize(BUFFER_BYTES)
          .setChunkSizeHint(BUFFER_BYTES)
          .setMaxLineLength(BUFFER_BYTES)
          .setMaxHeaderCount(256)
          .build();

  /** Parses a response's status line and headers. Only a parser can see the library's buffer. */
  private static final class HeadParser extends DefaultHttpResponseParser {
    private @Nullable SessionInputBuffer input;

    HeadParser() {
      super(CONFIG);
    }

    @Override
    public ClassicHttpResponse parse(SessionInputBuffer buffer, InputStream stream)
        throws IOException, HttpException {
      input = buffer;
      // The library would take a head that is cut short for a whole one with an empty body.
      return super.parse(
          buffer,
          new FilterInputStream(stream) {
            @Override
            public int read(byte[] into, int offset, int most) throws IOException {
              int count = super.read(into, offset, most);
              if (count < 0) {
                throw new EOFException("it was closed before a reply");
              }
              return count;
            }
          });
    }

    boolean hasBytesLeft() {
      return input != null && input.length() > 0;
    }
  }

  private final SocketChannel channel = SocketChannel.open();
  private final HeadParser parser = new HeadParser();
  private final DefaultBHttpClientConnection http =
      new DefaultBHttpClientConnection(CONFIG, null, null, null, null, null, unused -> parser);

  Connection() throws IOException {}

  boolean connected() {
    return channel.isConnected();
  }

  /** Sends nothing but TLS's handshake. */
  void connect(URI node, Supplier<SSLSocketFactory> tls, Duration timeout) throws IOException {
    boolean secure = node.getScheme().equals("https");
    int port = node.getPort() >= 0 ? node.getPort() : secure ? 443 : 80;
    long deadline = System.nanoTime() + timeout.toNanos();
    Socket socket = channel.socket();
    socket.setTcpNoDelay(true);
    socket.connect(new InetSocketAddress(node.getHost(), port), millisUntil(deadline));
    if (secure) {
      SSLSocket secured = (SSLSocket) tls.get().createSocket(socket, node.getHost(), port, true);
      SSLParameters parameters = secured.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      if (node.getHost().matches("[A-Za-z][A-Za-z0-9-]{0,62}")) {
        // The JDK names only a host with a dot by itself.
        parameters.setServerNames(List.of(new SNIHostName(node.getHost())));
      }
      secured.setSSLParameters(parameters);
      secured.setSoTimeout(millisUntil(deadline));
      secured.startHandshake();
      secured.setSoTimeout(0);
      socket = secured;
    }
    http.bind(socket);
  }

  Reply exchange(ClassicHttpRequest request) throws IOException, HttpException {
    http.sendRequestHeader(request);
    http.sendRequestEntity(request);
    http.flush();
    ClassicHttpResponse response;
    do {
      response = http.receiveResponseHeader();
    } while (response.getCode() < 200);
    byte[] body = new byte[0];
    if (MessageSupport.canResponseHaveBody(request.getMethod(), response)) {
      http.receiveResponseEntity(response);
      body = response.getEntity().getContent().readAllBytes();
    }
    if (!DefaultConnectionReuseStrategy.INSTANCE.keepAlive(
        request, response, HttpCoreContext.create())) {
      close();
    }
    return new Reply(response.getCode(), response, body);
  }

  /**
   * Whether the node has neither hung up nor spoken since its last reply. A write sent down a dead
   * connection would be in doubt for nothing. The library's own test waits a millisecond.
   */
  boolean quiet() {
    try {
      channel.configureBlocking(false);
      boolean quiet = !parser.hasBytesLeft() && channel.read(ByteBuffer.allocate(1)) == 0;
      channel.configureBlocking(true);
      return quiet;
    } catch (IOException e) {
      return false;
    }
  }

  /** Never blocks, as TLS's close notification could. */
  void close() {
    try {
      channel.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Never 0, which means no limit. */
  private static int millisUntil(long deadline) {
    return (int) Math.max(1, (deadline - System.nanoTime()) / 1_000_000);
  }
}

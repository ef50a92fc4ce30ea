package dev.cellar.client.internal;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.util.List;
import java.util.function.Supplier;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpEntity;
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
 * One blocking HTTP/1.1 connection. It has no retry of its own. Any thread may close it, which ends
 * the exchange.
 */
final class Connection {
  /** A shared request of the usual size leaves in one write, and wakes the node once. */
  private static final int BUFFER_BYTES = 64 << 10;

  /** A longer body is gathered as it comes, so that a false length cannot fill the heap. */
  private static final int MAX_RESERVED_BYTES = 40 << 20;

  /** On a nearer link, sending a page takes less time than compressing it would. */
  private static final long DISTANT_NANOS = 3_000_000;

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

  /** The node accepted the connection, but TLS was not set up in time. */
  static final class SlowHandshakeException extends IOException {
    SlowHandshakeException(Exception cause) {
      super("the TLS handshake timed out", cause);
    }
  }

  private final TimedSocket socket = new TimedSocket();
  private final HeadParser parser = new HeadParser();
  private final DefaultBHttpClientConnection http =
      new DefaultBHttpClientConnection(CONFIG, null, null, null, null, null, unused -> parser);

  private boolean distant;

  Connection() throws IOException {}

  boolean connected() {
    return socket.isConnected();
  }

  /** Sends nothing but TLS's handshake. */
  void connect(URI node, Supplier<SSLSocketFactory> tls, long deadline) throws IOException {
    boolean secure = node.getScheme().equals("https");
    int port = node.getPort() >= 0 ? node.getPort() : secure ? 443 : 80;
    InetSocketAddress address = new InetSocketAddress(InetAddress.getByName(node.getHost()), port);
    long start = System.nanoTime();
    socket.until(deadline);
    socket.open(address);
    distant =
        System.nanoTime() - start > DISTANT_NANOS && !address.getAddress().isLoopbackAddress();
    if (secure) {
      SSLSocket secured = (SSLSocket) tls.get().createSocket(socket, node.getHost(), port, true);
      SSLParameters parameters = secured.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      if (node.getHost().matches("[A-Za-z][A-Za-z0-9-]{0,62}")) {
        // The JDK names only a host with a dot by itself.
        parameters.setServerNames(List.of(new SNIHostName(node.getHost())));
      }
      secured.setSSLParameters(parameters);
      try {
        secured.startHandshake();
      } catch (SocketTimeoutException e) {
        throw new SlowHandshakeException(e);
      }
      http.bind(secured);
    } else {
      http.bind(socket);
    }
  }

  Reply exchange(ClassicHttpRequest request, long deadline) throws IOException, HttpException {
    socket.until(deadline);
    if (distant && !request.containsHeader("Accept-Encoding")) {
      request.setHeader("Accept-Encoding", "gzip");
    }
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
      body = content(response.getEntity());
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
    return !parser.hasBytesLeft() && socket.quiet();
  }

  /** Never blocks, as TLS's close notification could. */
  void close() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] content(HttpEntity entity) throws IOException {
    long length = entity.getContentLength();
    byte[] sent;
    if (length < 0 || length > MAX_RESERVED_BYTES) {
      sent = entity.getContent().readAllBytes();
    } else {
      sent = new byte[(int) length];
      new DataInputStream(entity.getContent()).readFully(sent);
    }
    if (!"gzip".equalsIgnoreCase(entity.getContentEncoding())) {
      return sent;
    }
    try (InputStream plain = new GZIPInputStream(new ByteArrayInputStream(sent), BUFFER_BYTES)) {
      return plain.readAllBytes();
    }
  }
}

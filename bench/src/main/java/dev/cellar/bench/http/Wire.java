package dev.cellar.bench.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;

/**
 * One kept-alive HTTP/1.1 connection. It shares the processors with the servers, so it does as
 * little as it can: a general client would cost more than a cached get does.
 */
final class Wire implements AutoCloseable {
  private static final String LENGTH = "content-length:";

  private final String address;
  private final Socket socket;
  private final InputStream in;

  Wire(String address) {
    this.address = address;
    URI uri = URI.create("http://" + address);
    try {
      socket = new Socket(uri.getHost(), uri.getPort());
      socket.setTcpNoDelay(true);
      socket.setSoTimeout(60_000);
      in = new BufferedInputStream(socket.getInputStream());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Sends a body in ASCII, and returns the answer's. Throws unless that is a 2xx of a stated
   * length.
   */
  String call(String method, String path, String body) {
    return call(method, path, body, "Content-Type: application/json");
  }

  /** The same with these lines as its headers, beside its host and its length. */
  String call(String method, String path, String body, String... headers) {
    String request =
        method
            + " "
            + path
            + " HTTP/1.1\r\nHost: "
            + address
            + "\r\n"
            + String.join("\r\n", headers)
            + "\r\nContent-Length: "
            + body.length()
            + "\r\n\r\n"
            + body;
    try {
      socket.getOutputStream().write(request.getBytes(UTF_8));
      String status = line();
      int length = -1;
      for (String header = line(); !header.isEmpty(); header = line()) {
        if (header.regionMatches(true, 0, LENGTH, 0, LENGTH.length())) {
          length = Integer.parseInt(header.substring(LENGTH.length()).trim());
        }
      }
      String answer =
          length < 0 ? "with no Content-Length" : new String(in.readNBytes(length), UTF_8);
      if (length < 0 || !status.startsWith("HTTP/1.1 2")) {
        throw new IOException(status + " " + answer);
      }
      return answer;
    } catch (IOException e) {
      throw new UncheckedIOException(method + " " + path, e);
    }
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String line() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = in.read(); next != '\n'; next = in.read()) {
      if (next < 0) {
        throw new EOFException("the server closed the connection");
      }
      line.append((char) next);
    }
    return line.toString().stripTrailing();
  }
}

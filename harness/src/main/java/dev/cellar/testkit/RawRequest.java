package dev.cellar.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.Socket;
import java.net.URI;

/**
 * A request written straight to a socket, for what an HTTP client will not do: a Host of our
 * choice, a malformed path, or a reply that is read later or never.
 */
public final class RawRequest implements AutoCloseable {
  private final Socket socket;

  /** Sends the request, such as {@code GET /health}, with whole header lines and a body. */
  public RawRequest(String address, String request, String body, String... headers)
      throws IOException {
    URI node = URI.create("http://" + address);
    StringBuilder text = new StringBuilder(request + " HTTP/1.1\r\nConnection: close\r\n");
    for (String header : headers) {
      text.append(header).append("\r\n");
    }
    if (text.indexOf("\nHost:") < 0) {
      text.append("Host: ").append(address).append("\r\n");
    }
    text.append("Content-Length: ").append(body.getBytes(UTF_8).length).append("\r\n\r\n");
    socket = new Socket(node.getHost(), node.getPort());
    socket.setSoTimeout(60_000);
    socket.getOutputStream().write(text.append(body).toString().getBytes(UTF_8));
  }

  /** Sends a request and returns the whole reply, from its status line on. */
  public static String exchange(String address, String request, String body, String... headers)
      throws IOException {
    try (RawRequest sent = new RawRequest(address, request, body, headers)) {
      return sent.reply();
    }
  }

  public String reply() throws IOException {
    return new String(socket.getInputStream().readAllBytes(), UTF_8);
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}

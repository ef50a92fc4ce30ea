package dev.cellar.cli.transfer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Passes HTTP requests on to a loopback port, one to a connection, and spoils those it is told to.
 */
final class FaultyProxy implements AutoCloseable {
  private static final Pattern LENGTH = Pattern.compile("(?im)^content-length: *(\\d+)");

  enum Fault {
    NONE,
    /** 503, and the server never hears of it. */
    BUSY,
    /** 403, in two lines that quote the secret key. */
    DENIED,
    /** 200, and the server never hears of it. */
    PRETEND,
    /** The server gets half of the body. */
    CUT_UPLOAD,
    /** The client gets half of the body. */
    CUT_DOWNLOAD,
    /** The server does it, and the client gets nothing. */
    LOSE_ANSWER
  }

  /** Each as a method, a space and a path. */
  final List<String> requests = new CopyOnWriteArrayList<>();

  volatile Function<String, Fault> faults = _ -> Fault.NONE;

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final int target;

  FaultyProxy(int target) throws IOException {
    this.target = target;
    Thread.startVirtualThread(this::accept);
  }

  int port() {
    return listener.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }

  private void accept() {
    try {
      while (true) {
        Socket client = listener.accept();
        Thread.startVirtualThread(() -> serve(client));
      }
    } catch (IOException _) {
      // It was closed.
    }
  }

  private void serve(Socket client) {
    try (client) {
      InputStream in = new BufferedInputStream(client.getInputStream());
      String head = head(in);
      Matcher length = LENGTH.matcher(head);
      byte[] body = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
      String request = head.substring(0, head.indexOf(" HTTP/"));
      requests.add(request);
      Fault fault = faults.apply(request);
      switch (fault) {
        case BUSY -> answer(client, 503, error("SlowDown", "Reduce your request rate."));
        case DENIED -> answer(client, 403, error("AccessDenied", "No\nfor " + Seaweed.SECRET));
        case PRETEND -> answer(client, 200, "");
        default -> forward(client, head, body, fault);
      }
    } catch (IOException _) {
      // The client sees its connection end.
    }
  }

  private void forward(Socket client, String head, byte[] body, Fault fault) throws IOException {
    try (Socket server = new Socket(InetAddress.getLoopbackAddress(), target)) {
      String closing = head.replaceFirst("(?im)^connection:.*", "Connection: close");
      // A server that refuses a request resets the connection if the body comes after that.
      OutputStream out = new BufferedOutputStream(server.getOutputStream());
      out.write(closing.getBytes(ISO_8859_1));
      out.write(body, 0, body.length / (fault == Fault.CUT_UPLOAD ? 2 : 1));
      out.flush();
      if (fault == Fault.CUT_UPLOAD) {
        return;
      }
      InputStream in = new BufferedInputStream(server.getInputStream());
      String answer = head(in);
      Matcher length = LENGTH.matcher(answer);
      byte[] content =
          in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : Integer.MAX_VALUE);
      if (fault != Fault.LOSE_ANSWER) {
        client.getOutputStream().write(answer.getBytes(ISO_8859_1));
        client
            .getOutputStream()
            .write(content, 0, content.length / (fault == Fault.CUT_DOWNLOAD ? 2 : 1));
      }
    }
  }

  private static String head(InputStream in) throws IOException {
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
      int next = in.read();
      if (next < 0) {
        throw new EOFException();
      }
      head.append((char) next);
    }
    return head.toString();
  }

  private static String error(String code, String message) {
    return "<Error><Code>%s</Code><Message>%s</Message></Error>".formatted(code, message);
  }

  private static void answer(Socket client, int status, String body) throws IOException {
    String whole =
        "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
            .formatted(status, body.length(), body);
    client.getOutputStream().write(whole.getBytes(ISO_8859_1));
  }
}

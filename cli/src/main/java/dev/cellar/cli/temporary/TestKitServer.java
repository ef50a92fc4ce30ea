package dev.cellar.cli.temporary;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.ShutdownAction;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;

/**
 * The process in which the test kit runs its nodes. It reads the lines {@code start} and {@code
 * stop URL}, and answers each with {@code ok URL} or {@code failed REASON}. It ends with its input,
 * and so with the tests' JVM, however that ends.
 */
public final class TestKitServer {
  private static final String STOP = "stop ";

  private TestKitServer() {}

  /** Takes the folder to work in, which it deletes as it ends. */
  public static void main(String[] args) throws IOException {
    TemporaryNodes nodes = new TemporaryNodes(Path.of(args[0]));
    try (var _ = new ShutdownAction(nodes::close)) {
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line; (line = input.readLine()) != null; ) {
        System.out.println(answer(nodes, line));
      }
    }
    System.exit(0);
  }

  private static String answer(TemporaryNodes nodes, String request) {
    try {
      if (request.startsWith(STOP)) {
        String url = request.substring(STOP.length());
        nodes.stop(url);
        return "ok " + url;
      }
      return "ok " + nodes.start(null).url();
    } catch (RuntimeException e) {
      return "failed " + String.valueOf(e.getMessage()).replaceAll("\\R", " ");
    }
  }
}

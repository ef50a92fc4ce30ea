package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.cellar.testkit.CommandResult;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class ImportInDoubtTest {
  private static final String REFUSED_THEN_UNKNOWN =
      """
      {"results":[{"status":404,"code":"datastore-not-found","detail":"dropped"},\
      {"status":500,"code":"internal","detail":"broke"}]}\
      """;

  @Test
  void aWriteInDoubtMakesTheExitCodeThreeEvenBehindARefusal() throws IOException {
    HttpServer node =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    node.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.getRequestBody().readAllBytes();
            boolean batch = exchange.getRequestURI().getPath().endsWith("/batch");
            byte[] body = (batch ? REFUSED_THEN_UNKNOWN : "{\"mode\":\"leader\"}").getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
          }
        });
    node.start();
    try {
      String url = "--url=127.0.0.1:" + node.getAddress().getPort();
      CommandResult result =
          CommandResult.cellarWithInput("id,n\na,1\nb,2\n", "import", "d", "-", "--key=id", url);

      assertThat(result.exitCode()).as(result.err()).isEqualTo(3);
      assertThat(result.err()).contains("may or may not", "Run it again");
    } finally {
      node.stop(0);
    }
  }
}

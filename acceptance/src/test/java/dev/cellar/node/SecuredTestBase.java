package dev.cellar.node;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.http.Route;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Three nodes and a gateway with credentials, and a token of each role. */
abstract class SecuredTestBase {
  static final Path HOME = Folders.temporary("credentials");
  static final ClusterCredentials OURS = ClusterCredentials.create(HOME.resolve("ours"));
  static final ClusterCredentials THEIRS = ClusterCredentials.create(HOME.resolve("theirs"));

  static LocalCluster cluster;
  static SSLContext anonymous;
  static Http user;
  static List<Route> routes;
  static String reader;
  static String writer;
  static String admin;
  static String limited;

  @BeforeAll
  static void start() throws GeneralSecurityException {
    cluster = new LocalCluster();
    NodeOptions.Security security = NodeOptions.Security.of(OURS.folder());
    for (int i = 0; i < 3; i++) {
      cluster.add(options -> options.secured(security));
    }
    cluster.add(options -> options.secured(security).asGateway());
    cluster.awaitHealthy(1);
    cluster.create("mine", "{\"partitions\":1}");
    cluster.create("hidden", "{\"partitions\":1}");
    anonymous = Strangers.withNoCertificate(OURS);
    user = new Http(cluster.addresses().getFirst(), anonymous);
    routes = cluster.node(user.address()).runtime().routes.routes();
    reader = token("reader", "read", null);
    writer = token("writer", "write", null);
    admin = token("admin", "admin", null);
    limited = token("limited", "admin", "[\"mine\"]");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  static String token(String name, String role, String datastores) {
    String body =
        "{\"name\":\"%s\",\"role\":\"%s\",\"datastores\":%s}".formatted(name, role, datastores);
    return cluster.http().post("/v1/tokens", body).expect(201).json().get("token").asText();
  }

  static String[] bearer(String token) {
    return new String[] {"Authorization", "Bearer " + token};
  }
}

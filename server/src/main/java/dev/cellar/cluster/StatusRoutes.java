package dev.cellar.cluster;

import static java.util.Objects.requireNonNull;

import dev.cellar.cluster.agent.HeartbeatSender;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.StatusReport;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.BooleanSupplier;

/** The cluster's status, this node's health, and the API's own description. */
public record StatusRoutes(HeartbeatSender heartbeats, BooleanSupplier ready) {
  private static final long STATUS_MILLIS = 2500;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/cluster", Route.Access.READ, _ -> status()),
        Route.of("GET /health", Route.Access.OPEN, _ -> state("up")),
        Route.of("GET /ready", Route.Access.OPEN, _ -> readiness()),
        Route.of(
            "GET /openapi.yaml",
            Route.Access.OPEN,
            _ -> Response.of("application/yaml", resource(StatusRoutes.class, "openapi.yaml"))));
  }

  /** A file that ships in the package of its owner. */
  public static Bytes resource(Class<?> owner, String name) {
    try (InputStream stream = requireNonNull(owner.getResourceAsStream(name))) {
      return Bytes.wrap(stream.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Response status() {
    Orchestrator.Seen seen = heartbeats.clusterView(STATUS_MILLIS);
    return Response.json(
        JsonWriter.of(StatusReport.of(seen.view(), seen.leader(), heartbeats.unansweredMicros())));
  }

  private Response readiness() {
    if (!ready.getAsBoolean()) {
      throw ProblemException.unavailable(
          "this node has not yet heard from the catalog and from its shard's leader, or the new"
              + " cluster has not yet reached its replication");
    }
    return state("ready");
  }

  private static Response state(String word) {
    return Response.json(Bytes.utf8("{\"status\":\"" + word + "\"}"));
  }
}

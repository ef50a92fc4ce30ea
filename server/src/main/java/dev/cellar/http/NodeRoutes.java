package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.orchestrator.ClusterStatus;
import dev.cellar.orchestrator.Heart;
import dev.cellar.orchestrator.Orchestrator;
import dev.cellar.raft.Deadline;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.BooleanSupplier;

/** The cluster's status, this node's health, and the API's own description. */
public record NodeRoutes(Directory directory, Heart heart, BooleanSupplier ready) {
  private static final long STATUS_MILLIS = 2500;

  public List<Route> routes() {
    return List.of(
        Route.of("GET /v1/cluster", Route.Access.READ, _ -> status()),
        Route.of(
            "GET /health",
            Route.Access.OPEN,
            _ -> Response.json(Bytes.utf8("{\"status\":\"up\"}"))),
        Route.of("GET /ready", Route.Access.OPEN, _ -> readiness()),
        Route.of(
            "GET /openapi.yaml",
            Route.Access.OPEN,
            _ -> Response.of("application/yaml", resource("openapi.yaml"))));
  }

  static Bytes resource(String name) {
    try (InputStream stream = requireNonNull(NodeRoutes.class.getResourceAsStream(name))) {
      return Bytes.wrap(stream.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Response status() {
    try {
      Orchestrator.Seen seen =
          directory.callLeader(
              Catalog.GROUP, new Orchestrator.ReadView(), Deadline.inMillis(STATUS_MILLIS));
      return Response.json(ClusterStatus.of(seen.view(), seen.leader()));
    } catch (CellarException e) {
      return Response.json(ClusterStatus.of(heart.ownView(), null));
    }
  }

  private Response readiness() {
    if (!ready.getAsBoolean()) {
      throw CellarException.unavailable(
          "this node has not yet heard from the catalog and from its shard's leader, or the new"
              + " cluster has not yet reached its replication");
    }
    return Response.json(Bytes.utf8("{\"status\":\"ready\"}"));
  }
}

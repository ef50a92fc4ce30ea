package dev.cellar.query;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellJson;
import dev.cellar.http.JsonFields;
import dev.cellar.http.PageCursors;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.http.meters.Action;
import dev.cellar.index.IndexPlan;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonText;
import dev.cellar.model.Quorum;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Times;
import java.util.List;
import java.util.function.BiFunction;

/** The routes that find cells and aggregate them. */
public record QueryRoutes(QueryService queries) {
  private static final String DATASTORE = "POST /v1/datastores/{datastore}";

  public List<Route> routes() {
    return List.of(
        route("/find", QueryRequest::find), route("/aggregate", QueryRequest::aggregate));
  }

  /** A body is large where its cursor holds many groups. */
  private Route route(String path, BiFunction<Bytes, DatastoreDescriptor, QueryRequest> parser) {
    return Route.of(DATASTORE + path, Route.Access.READ, request -> serve(request, parser))
        .taking("r")
        .withBodyUpTo(JsonText.MAX_BODY_BYTES)
        .with(Route.Trait.READ_ONLY)
        .countedAs(Action.QUERY);
  }

  private Response serve(
      Request http, BiFunction<Bytes, DatastoreDescriptor, QueryRequest> parser) {
    int r = http.number("r", 1, Quorum.MAX_REPLICAS).orElse(0L).intValue();
    return queries
        .cells()
        .router()
        .withDatastore(
            http.name("datastore"),
            datastore -> {
              QueryRequest request = parser.apply(http.body(), datastore);
              QueryService service = new QueryService(queries.cells().withQuorum(datastore, r, 0));
              return request.explain()
                  ? explain(
                      service.plan(datastore, request),
                      request.takesIndex() && !datastore.settings().leaderless())
                  : respond(service, datastore, request, http);
            });
  }

  private static Response respond(
      QueryService queries, DatastoreDescriptor datastore, QueryRequest request, Request http) {
    Deadline promptUntil = Deadline.inMillis(QueryService.ANSWER_MILLIS);
    QueryService.Answer answer = queries.answer(datastore, request, http.caller()::gone);
    QueryCursor cursor = answer.next();
    String next = cursor == null ? null : PageCursors.encode(cursor);
    long time = answer.snapshot().time();
    String asOf = time == 0 ? null : Times.format(time);
    if (!(answer.reducer() instanceof Groups groups)) {
      return CellJson.page(
          http,
          queries.page(datastore, request, answer, promptUntil),
          next,
          out -> out.append(JsonBuffer.syntax("'asOf':")).string(asOf).append(','));
    }
    if (cursor != null) {
      ObjectNode waiting = JsonFields.MAPPER.createObjectNode();
      waiting.put("progress", queries.progress(datastore, cursor.place())).put("next", next);
      return Response.json(waiting).withStatus(202);
    }
    return Response.json(out -> {
      out.json().writeStartObject();
      out.json().writeFieldName("groups");
      groups.write(out);
      out.json().writeStringField("asOf", asOf);
      out.json().writeEndObject();
    });
  }

  private static Response explain(QueryPlan plan, boolean indexable) {
    IndexPlan index = plan.index();
    ObjectNode json = JsonFields.MAPPER.createObjectNode();
    json.put("index", index == null ? null : index.index().name());
    json.put(
        "reads",
        index != null ? "index" : plan.query().selection().shardKey() != null ? "shardKey" : "all");
    json.put("covered", index != null && index.covered());
    json.put("sorts", plan.sorts());
    json.putNull("suggestedIndex");
    plan.suggestion()
        .filter(_ -> indexable)
        .ifPresent(wanted -> {
          ObjectNode suggested = json.putObject("suggestedIndex");
          wanted.fields().forEach(suggested.putArray("fields")::add);
          suggested.put("partitioning", wanted.ranged() ? "range" : "hash");
        });
    return Response.json(json);
  }
}

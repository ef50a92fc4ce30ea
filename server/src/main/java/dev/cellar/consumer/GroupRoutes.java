package dev.cellar.consumer;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedStart;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import java.util.List;

/** The routes of consumer groups. */
public final class GroupRoutes extends SubscriptionRoutes {
  private static final String ALL = "/v1/datastores/{datastore}/groups";
  private static final String ONE = ALL + "/{group}";

  public GroupRoutes(GroupService groups, ConsumerService consumers) {
    super(groups, consumers);
  }

  public List<Route> routes() {
    return withShared(
        ONE,
        Route.of("GET " + ALL, Route.Access.READ, this::list).taking("limit", "after"),
        Route.of("PUT " + ONE, Route.Access.ADMIN, this::create),
        Route.of("DELETE " + ONE, Route.Access.ADMIN, this::delete),
        Route.of("POST " + ONE + "/rewind", Route.Access.ADMIN, this::rewind));
  }

  @Override
  protected SubscriptionName name(Request request) {
    return new SubscriptionName(request.name("datastore"), request.name("group"));
  }

  private Response list(Request request) {
    DatastoreDescriptor datastore = groups.router().freshDatastore(request.name("datastore"));
    return list("groups", GroupTarget.allOf(datastore), request);
  }

  private Response create(Request request) {
    JsonFields fields =
        request.fields(
            "from", "columns", "where", "previous", "visibility", "maxAttempts", "paused");
    GroupSettings wanted = GroupSettings.startingAt(from(fields)).merge(fields);
    GroupService.Created created = groups.create(name(request), wanted);
    return created(
        created, wanted.differences(created.target().group().settings()), ErrorCode.GROUP_EXISTS);
  }

  private Response rewind(Request request) {
    return showChanged(groups.rewind(name(request), from(request.fields("from"))));
  }

  private Response delete(Request request) {
    groups.delete(name(request));
    return Response.NO_CONTENT;
  }

  private static FeedStart from(JsonFields fields) {
    return fields
        .text("from")
        .map(FeedStart::parse)
        .orElseThrow(() -> ProblemException.badRequest("from is required: start, now or a time"));
  }
}

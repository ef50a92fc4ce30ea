package dev.cellar.dashboard;

import dev.cellar.api.ErrorCode;
import dev.cellar.cluster.StatusRoutes;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The dashboard's files. They hold no data, which the page fetches with the reader's token. */
public final class DashboardRoutes {
  private static final Pattern FILE = Pattern.compile("[a-z]+\\.(css|js|svg)");
  private static final Map<String, String> TYPES =
      Map.of("css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  /** Trusted types with no policy make the browser refuse to turn any string into markup. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
          + " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'; trusted-types 'none'";

  private DashboardRoutes() {}

  public static List<Route> routes() {
    return List.of(
        Route.of("GET /", Route.Access.OPEN, _ -> serve("index.html", "text/html")),
        Route.of("GET /dashboard/{file}", Route.Access.OPEN, DashboardRoutes::file));
  }

  private static Response file(Request request) {
    Matcher name = FILE.matcher(request.path("file").text());
    String type = name.matches() ? TYPES.get(name.group(1)) : null;
    if (type == null || DashboardRoutes.class.getResource("files/" + name.group()) == null) {
      throw new ProblemException(ErrorCode.NOT_FOUND, "the dashboard has no such file");
    }
    return serve(name.group(), type);
  }

  private static Response serve(String name, String type) {
    return Response.of(
            type + "; charset=utf-8", StatusRoutes.resource(DashboardRoutes.class, "files/" + name))
        .with("Content-Security-Policy", POLICY)
        .with("Referrer-Policy", "no-referrer")
        .with("Cache-Control", "no-cache");
  }
}

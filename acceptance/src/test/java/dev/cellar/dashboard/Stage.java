package dev.cellar.dashboard;

import static java.util.stream.Collectors.joining;

import com.microsoft.playwright.Locator;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Route;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;

/** What the dashboard's tests share. Each subject is an interface, so that all use one browser. */
interface Stage {
  String MARKUP = "<img src=x onerror=alert(1)></td><b>&amp;";
  int PHONE_WIDTH = 390;

  LocalCluster cluster();

  /** The node that does not serve the page. */
  Http first();

  Page page();

  /** Makes {@link #page} a blank one for another node. */
  void turnTo(String url);

  /** The credentials whose {@code ca.pem} the browser trusts. */
  Path trustedCredentials();

  default Locator at(String selector) {
    return page().locator(selector);
  }

  default Locator button(String text) {
    return at("button:text-is('" + text + "')");
  }

  /** Answers the page's requests for a path in place of the node. */
  default void answer(String path, String json) {
    page()
        .route(
            url -> url.contains(path),
            route -> route.fulfill(new Route.FulfillOptions().setBody(json)));
  }

  /** Spares the wait for the page's next polls. It needs {@code page().clock().install()} first. */
  default void pollNow() {
    page().clock().fastForward(4000);
  }

  /** Writes cells to the column BASE of rows r000, r001 and so on. */
  default void fill(String datastore, int rows, IntFunction<String> body) {
    String puts =
        items(
            rows,
            i ->
                "{\"op\":\"put\",\"row\":\"r%03d\",\"column\":\"BASE\",\"body\":%s}"
                    .formatted(i, body.apply(i)));
    first().post("/v1/datastores/" + datastore + "/batch", "{\"operations\":" + puts + "}").ok();
  }

  default String items(int count, IntFunction<String> item) {
    return IntStream.range(0, count).mapToObj(item).collect(joining(",", "[", "]"));
  }

  /** Checks that nothing needs scrolling sideways, on a desktop and on a phone. */
  default void assertFits() {
    for (int width : List.of(PHONE_WIDTH, 1440)) {
      page().setViewportSize(width, 900);
      Object wider =
          page()
              .evaluate(
                  """
                  [...document.querySelectorAll("html, .panel, .body")]
                    .filter((it) => it.scrollWidth > it.clientWidth + 1)
                    .map((it) => it.closest("[id]")?.id).join()
                  """);
      Assertions.assertThat(wider).as("what overflows at %d px", width).isEqualTo("");
    }
  }
}

package dev.cellar.dashboard;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import com.microsoft.playwright.assertions.PlaywrightAssertions;
import dev.cellar.testkit.Folders;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The headless Chromium that is on the PATH. Playwright downloads no browser of its own. */
final class Chromium implements AutoCloseable {
  private static final int PATIENCE_MILLIS = 60_000;

  private final Path home = Folders.temporary("chromium");
  private final Playwright playwright;
  private final Browser browser;
  private final List<String> faults = new ArrayList<>();

  /** A browser with a home folder of its own, in which it trusts these authorities. */
  Chromium(Path... authorities) {
    trust(authorities);
    Path program =
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .map(folder -> Path.of(folder, "chromium"))
            .filter(Files::isExecutable)
            .findFirst()
            .orElseThrow(() ->
                new IllegalStateException("chromium is not on the PATH; scripts/test installs it"));
    playwright =
        Playwright.create(
            new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
    browser =
        playwright
            .chromium()
            .launch(
                new BrowserType.LaunchOptions()
                    .setExecutablePath(program)
                    .setEnv(Map.of("HOME", home.toString(), "PATH", System.getenv("PATH")))
                    .setArgs(List.of("--disable-gpu", "--disable-quic")));
    PlaywrightAssertions.setDefaultAssertionTimeout(PATIENCE_MILLIS);
  }

  /** A blank page for the node at this URL. */
  Page page(String url) {
    Page page =
        browser.newPage(new Browser.NewPageOptions().setBaseURL(url).setViewportSize(1440, 900));
    page.setDefaultTimeout(PATIENCE_MILLIS);
    page.onPageError(faults::add);
    page.onConsoleMessage(message -> {
      // A refused request is logged too, and is for the page to show.
      if (message.type().equals("error") && !message.text().startsWith("Failed to load resource")) {
        faults.add(message.text());
      }
    });
    page.onRequest(request -> {
      if (!request.url().startsWith(url + "/")) {
        faults.add("fetched " + request.url());
      }
    });
    return page;
  }

  /** Closes the pages. Returns their script errors, breaches of policy and outside requests. */
  List<String> finish() {
    browser.contexts().forEach(context -> context.close());
    List<String> found = List.copyOf(faults);
    faults.clear();
    return found;
  }

  @Override
  public void close() {
    playwright.close();
    Folders.delete(home);
  }

  /** On Linux, Chromium takes the user's authorities from an NSS database in the home folder. */
  private void trust(Path... authorities) {
    try {
      String database = "sql:" + Files.createDirectories(home.resolve(".pki/nssdb"));
      certutil("-N", "-d", database, "--empty-password");
      for (Path authority : authorities) {
        certutil("-A", "-d", database, "-t", "C,,", "-n", "" + authority, "-i", "" + authority);
      }
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException("cannot run certutil; scripts/test installs it", e);
    }
  }

  private static void certutil(String... arguments) throws IOException, InterruptedException {
    List<String> command = Stream.concat(Stream.of("certutil"), Stream.of(arguments)).toList();
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (process.waitFor() != 0) {
      throw new IOException(output);
    }
  }
}

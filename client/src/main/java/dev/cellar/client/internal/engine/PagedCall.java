package dev.cellar.client.internal.engine;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.Page;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A list that comes in pages. Its requests must change nothing, as one may be made in vain. */
public final class PagedCall<T> {
  /** Reads a page, and tells {@code onNext} of the following one as early as it can. */
  public interface PageReader<T> {
    Page<T> read(ReplyParser parser, Consumer<String> onNext) throws IOException;
  }

  private final Engine engine;
  private final Target target;
  private final Function<@Nullable String, ApiRequest> request;
  private final PageReader<T> reader;

  /** {@code request} is given the previous page's {@code next}, or null for the first page. */
  public PagedCall(
      Engine engine, Function<@Nullable String, ApiRequest> request, PageReader<T> reader) {
    this(engine, Target.ANY, request, reader);
  }

  public PagedCall(
      Engine engine,
      Target target,
      Function<@Nullable String, ApiRequest> request,
      PageReader<T> reader) {
    this.engine = engine;
    this.target = target;
    this.request = request;
    this.reader = reader;
  }

  public Page<T> page(@Nullable String after) {
    return parse(Futures.await(fetch(CallMode.WAITS, after), false), next -> {});
  }

  public CompletableFuture<Page<T>> pageAsync(@Nullable String after) {
    return engine.async(0, () -> fetch(CallMode.GOES_ON, after), body -> parse(body, next -> {}));
  }

  /**
   * Fetches the pages of one pass through the list, keeping one ahead of the caller. That begins
   * with the second page, since many callers want only the first. If the caller stops, the request
   * under way ends by itself and its page is garbage.
   */
  public Function<@Nullable String, Page<T>> readingAhead() {
    return new Function<>() {
      private @Nullable String aheadOf;
      private @Nullable CompletableFuture<byte[]> ahead;

      @Override
      public Page<T> apply(@Nullable String after) {
        CompletableFuture<byte[]> body =
            ahead != null && after != null && after.equals(aheadOf)
                ? ahead
                : fetch(CallMode.WAITS, after);
        ahead = null;
        return parse(
            Futures.await(body, false),
            next -> {
              if (after != null) {
                aheadOf = next;
                ahead = fetch(CallMode.GOES_ON, next);
              }
            });
      }
    };
  }

  private CompletableFuture<byte[]> fetch(CallMode mode, @Nullable String after) {
    return engine.request(mode, target, request.apply(after), Reply::body);
  }

  private Page<T> parse(byte[] body, Consumer<String> onNext) {
    try {
      return ReplyParser.read(body, parser -> reader.read(parser, onNext));
    } catch (UncheckedIOException | DateTimeException e) {
      throw AttemptFailure.behind(e).toException(false);
    }
  }
}

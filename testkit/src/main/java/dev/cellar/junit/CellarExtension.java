package dev.cellar.junit;

import dev.cellar.client.CellarClient;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives JUnit tests a {@link TemporaryCellar}. They can take it, or its {@link CellarClient}, as a
 * parameter:
 *
 * <pre>
 * &#64;ExtendWith(CellarExtension.class)
 * class TripsTest {
 *   &#64;Test
 *   void storesATrip(CellarClient client) { ... }
 * }
 * </pre>
 *
 * <p>That starts a node for each test. To share one between the tests of a class, register a field:
 *
 * <pre>
 * &#64;RegisterExtension static final CellarExtension CELLAR = CellarExtension.perClass();
 * </pre>
 */
public final class CellarExtension
    implements BeforeAllCallback,
        BeforeEachCallback,
        AfterEachCallback,
        AfterAllCallback,
        ParameterResolver {
  private final boolean shared;
  private final ExtensionContext.Namespace namespace = ExtensionContext.Namespace.create(this);
  private final Set<TemporaryCellar> running = ConcurrentHashMap.newKeySet();

  /** The same as {@link #perTest}, for {@code ExtendWith}. */
  public CellarExtension() {
    this(false);
  }

  private CellarExtension(boolean shared) {
    this.shared = shared;
  }

  /** A new node for each test, which its {@code BeforeEach} and {@code AfterEach} methods share. */
  public static CellarExtension perTest() {
    return new CellarExtension(false);
  }

  /** One node for a class and the classes nested in it. The field must be static. */
  public static CellarExtension perClass() {
    return new CellarExtension(true);
  }

  /** See {@link TemporaryCellar#url}. */
  public String url() {
    return current().url();
  }

  /** See {@link TemporaryCellar#client}. */
  public CellarClient client() {
    return current().client();
  }

  /** See {@link TemporaryCellar#advance}. */
  public void advance(Duration time) {
    current().advance(time);
  }

  /** See {@link TemporaryCellar#clock}. */
  public Clock clock() {
    return current().clock();
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    if (shared && find(context) == null) {
      start(context);
    }
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (!shared) {
      start(context);
    } else if (find(context) == null) {
      throw new ExtensionConfigurationException("CellarExtension.perClass() needs a static field");
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    stop(context);
  }

  @Override
  public void afterAll(ExtensionContext context) {
    stop(context);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return type == TemporaryCellar.class || type == CellarClient.class;
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    TemporaryCellar cellar = find(context);
    if (cellar == null) {
      throw new ParameterResolutionException(
          "each test gets its own Cellar, so there is none yet; take it in the test or in a @BeforeEach method, or register CellarExtension.perClass() in a static field");
    }
    return parameter.getParameter().getType() == CellarClient.class ? cellar.client() : cellar;
  }

  private TemporaryCellar current() {
    List<TemporaryCellar> all = List.copyOf(running);
    if (all.size() != 1) {
      throw new IllegalStateException(
          all.isEmpty()
              ? "no Cellar is running; use the extension within a test, from a field with @RegisterExtension"
              : "tests that run in parallel share this field; take a TemporaryCellar as a parameter");
    }
    return all.get(0);
  }

  private @Nullable TemporaryCellar find(ExtensionContext context) {
    return context.getStore(namespace).get(TemporaryCellar.class, TemporaryCellar.class);
  }

  private void start(ExtensionContext context) {
    TemporaryCellar cellar = TemporaryCellar.start();
    running.add(cellar);
    context.getStore(namespace).put(TemporaryCellar.class, cellar);
  }

  /** A store removes only what was put in its own context, so a class's node outlasts its tests. */
  private void stop(ExtensionContext context) {
    TemporaryCellar cellar =
        context.getStore(namespace).remove(TemporaryCellar.class, TemporaryCellar.class);
    if (cellar != null) {
      running.remove(cellar);
      cellar.close();
    }
  }
}

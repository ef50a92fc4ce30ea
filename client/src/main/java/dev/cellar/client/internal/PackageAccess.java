package dev.cellar.client.internal;

import dev.cellar.client.CellarException;
import dev.cellar.client.Json;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The engine's way to the members of the public types that users must not call. Making them public
 * would, for one, let unchecked bytes pass as a {@link Json} and spill into a batch's other writes.
 */
public abstract class PackageAccess {
  private static volatile @Nullable PackageAccess instance;

  /** Called once, as {@link Json} is initialized. */
  public static void install(PackageAccess access) {
    instance = access;
  }

  public static PackageAccess get() {
    Objects.requireNonNull(Json.NULL); // Has that class initialized.
    return Objects.requireNonNull(instance);
  }

  /** Takes, without a check or a copy, bytes that a node sent or the client wrote. */
  public abstract Json json(byte[] trusted);

  /** The bytes themselves, which must not be changed. */
  public abstract byte[] array(Json json);

  public abstract CellarException exception(AttemptFailure failure, boolean outcomeUnknown);
}

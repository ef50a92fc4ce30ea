package dev.cellar.cluster.plan;

import static dev.cellar.error.ProblemException.badRequest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Durations;
import dev.cellar.util.Sizes;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The cluster's settings as users read and write them. */
public final class SettingsJson {
  private static final int MOST_VOTERS = 7;
  private static final long DAY_MICROS = 86_400_000_000L;
  private static final long LEAST_RATE = 1 << 10;

  private SettingsJson() {}

  public static ObjectNode of(ClusterSettings settings) {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    json.put("replication", settings.replication());
    if (settings.reserve().chars().allMatch(Character::isDigit)) {
      json.put("reserve", Integer.parseInt(settings.reserve()));
    } else {
      json.put("reserve", settings.reserve());
    }
    json.put("deadAfter", Durations.formatMicros(settings.deadAfterMicros()))
        .put("moveWindow", settings.moveWindow())
        .put("moveRate", Sizes.format(settings.moveRate()) + "/s")
        .put("failureRate", settings.failureRate())
        .put("replaceTime", Durations.formatMicros(settings.replaceMicros()));
    long slow = settings.slowRequestMicros();
    json.put(
        "slowRequest", slow == ClusterSettings.NEVER_SLOW ? "off" : Durations.formatMicros(slow));
    long purgeRate = settings.purgeRate();
    return purgeRate == 0 ? json.put("purgeRate", "off") : json.put("purgeRate", purgeRate);
  }

  /** Applies a merge patch, in which null puts a setting back to its default. */
  public static ClusterSettings patched(ClusterSettings settings, JsonNode patch) {
    if (!patch.isObject()) {
      throw badRequest("the settings must be a JSON object, such as {\"replication\":3}");
    }
    ObjectNode json = of(settings);
    for (Map.Entry<String, JsonNode> setting : patch.properties()) {
      String name = setting.getKey();
      if (!json.has(name)) {
        List<String> names = json.propertyStream().map(Map.Entry::getKey).toList();
        throw new ProblemException(
            ErrorCode.UNKNOWN_PARAMETER,
            "there is no setting '%s'; the settings are %s".formatted(name, Phrases.list(names)));
      }
      JsonNode value = setting.getValue();
      if (value.isContainerNode()) {
        throw badRequest(name + " must be a string or a number");
      }
      json.set(name, value.isNull() ? of(ClusterSettings.DEFAULTS).get(name) : value);
    }
    return new ClusterSettings(
        replication(json.path("replication").asText()),
        Reserve.parse(json.path("reserve").asText()),
        duration("deadAfter", json.path("deadAfter").asText()),
        window(json.path("moveWindow").asText("off")),
        rate(json.path("moveRate").asText()),
        failureRate(json.path("failureRate").asText()),
        duration("replaceTime", json.path("replaceTime").asText()),
        purgeRate(json.path("purgeRate").asText()),
        slowRequest(json.path("slowRequest").asText()));
  }

  private static long slowRequest(String text) {
    if (text.equals("off")) {
      return ClusterSettings.NEVER_SLOW;
    }
    long micros = Durations.parseMicros("slowRequest", text);
    if (micros < 1000) {
      throw badRequest("slowRequest must be off, or at least 1ms, not '%s'".formatted(text));
    }
    return micros;
  }

  /** Puts a patch into words. */
  public static String describe(JsonNode patch) {
    List<String> changes =
        of(patched(ClusterSettings.DEFAULTS, patch)).properties().stream()
            .filter(it -> patch.has(it.getKey()))
            .map(it -> it.getKey() + " to " + it.getValue().asText("off"))
            .toList();
    return changes.isEmpty() ? "set nothing" : "set " + Phrases.list(changes);
  }

  private static long purgeRate(String text) {
    if (!text.matches("off|[1-9][0-9]{2,8}")) {
      throw badRequest(
          "purgeRate must be off, or at least 100 rows a second, not '%s'".formatted(text));
    }
    return text.equals("off") ? 0 : Long.parseLong(text);
  }

  private static int replication(String text) {
    if (!text.matches("[1-" + MOST_VOTERS + "]")) {
      throw badRequest("replication must be from 1 to %d, not '%s'".formatted(MOST_VOTERS, text));
    }
    return Integer.parseInt(text);
  }

  private static long duration(String name, String text) {
    long micros = Durations.parseMicros(name, text);
    if (micros < 1_000_000 || micros > 365 * DAY_MICROS) {
      throw badRequest("%s must be from 1s to 365d, not '%s'".formatted(name, text));
    }
    return micros;
  }

  private static @Nullable String window(String text) {
    return text.equals("off") ? null : MoveWindow.parse(text).toString();
  }

  private static long rate(String text) {
    long rate = Sizes.parse("moveRate", text.replaceFirst("/s$", ""));
    if (rate < LEAST_RATE) {
      throw badRequest("moveRate must be at least 1KiB/s, not '%s'".formatted(text));
    }
    return rate;
  }

  private static double failureRate(String text) {
    if (text.matches("[0-9]{1,3}(\\.[0-9]{1,20})?(E-[0-9])?%?")) {
      double rate = Double.parseDouble(text.replace("%", "")) / (text.endsWith("%") ? 100 : 1);
      if (rate <= 1) {
        return rate;
      }
    }
    throw badRequest(
        "failureRate must be a yearly chance from 0 to 1, such as 0.05 or 5%%, not '%s'"
            .formatted(text));
  }
}

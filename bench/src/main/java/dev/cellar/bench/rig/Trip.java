package dev.cellar.bench.rig;

import java.time.Instant;
import java.util.List;
import java.util.SplittableRandom;
import org.bson.codecs.pojo.annotations.BsonId;

/** A made-up taxi trip, about 320 bytes of JSON. MongoDB stores the id as {@code _id}. */
public record Trip(
    @BsonId String id,
    int driver,
    String city,
    String pickup,
    String dropoff,
    int passengers,
    double distance,
    double fare,
    double tip,
    String payment,
    Place from,
    Place to,
    String notes) {
  public record Place(double lat, double lon) {}

  private static final List<String> CITIES =
      List.of("Pune", "Lisbon", "Nairobi", "Osaka", "Toronto", "Lima", "Warsaw", "Auckland");
  private static final List<String> PAYMENTS = List.of("cash", "card", "card", "wallet");
  private static final Instant MARCH = Instant.parse("2026-03-01T00:00:00Z");

  /** The same arguments always give the same trip. */
  static Trip generate(String id, int driver, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    Instant pickup = MARCH.plusSeconds(random.nextInt(30 * 86_400));
    int hundredths = random.nextInt(30, 2000);
    return new Trip(
        id,
        driver,
        CITIES.get(random.nextInt(CITIES.size())),
        pickup.toString(),
        pickup.plusSeconds(2L * hundredths).toString(),
        random.nextInt(1, 7),
        hundredths / 100.0,
        (300 + 3 * hundredths) / 100.0,
        random.nextInt(hundredths) / 100.0,
        PAYMENTS.get(random.nextInt(PAYMENTS.size())),
        place(random),
        place(random),
        text(random, 32));
  }

  /** Random letters and spaces, which no store can compress much. */
  public static String text(SplittableRandom random, int length) {
    char[] text = new char[length];
    for (int i = 0; i < length; i++) {
      int letter = random.nextInt(32);
      text[i] = letter < 26 ? (char) ('a' + letter) : ' ';
    }
    return new String(text);
  }

  public Trip withNotes(String notes) {
    return new Trip(
        id,
        driver,
        city,
        pickup,
        dropoff,
        passengers,
        distance,
        fare,
        tip,
        payment,
        from,
        to,
        notes);
  }

  private static Place place(SplittableRandom random) {
    return new Place(
        random.nextInt(4_000_000, 4_100_000) / 1e5, random.nextInt(7_300_000, 7_400_000) / 1e5);
  }
}

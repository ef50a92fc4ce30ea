package dev.cellar.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class LocationTest {
  private static final Catalog FOUNDED = Catalog.founded("c", "a:1", "", "");

  @Test
  void everyOrderOfNewsEndsAtOneAddressAndTheSamePlaceOnTheRing() {
    List<Location> news =
        List.of(
            new Location("n1", "z:1", 1),
            new Location("n1", "b:1", 2),
            new Location("n1", "c:1", 2));
    Catalog merged = Location.merge(FOUNDED, news);

    assertThat(Location.merge(FOUNDED, news.reversed())).isEqualTo(merged);
    assertThat(merged.node("n1").address()).isEqualTo("c:1");
    assertThat(merged.node("n1").placeOnRing()).isEqualTo("a:1");
    assertThat(merged.epoch()).isEqualTo(FOUNDED.epoch());
  }

  @Test
  void aNodeWhoseAddressWasTakenIsNotLostIfItHasMoved() {
    Catalog taken = FOUNDED.edit().put(FOUNDED.node("n1").withStanding(Node.Standing.LOST)).done();
    Catalog back = Location.merge(taken, List.of(new Location("n1", "b:1", 1)));

    assertThat(back.retired("n1")).isFalse();
    assertThat(back.node("n1").placeOnRing())
        .as("its successor has that place")
        .isNotEqualTo("a:1");
    Catalog lostSince = back.edit().put(back.node("n1").withStanding(Node.Standing.LOST)).done();
    assertThat(Location.merge(lostSince, Location.in(back)).retired("n1")).isTrue();
  }
}

package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.drill.Fault.Kind;
import dev.cellar.drill.Fault.Lane;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;

@PropertyDefaults(tries = 50)
class ScheduleTest {
  private static final Duration LENGTH = Duration.ofMinutes(5);
  private static final Set<Kind> ALL = EnumSet.allOf(Kind.class);

  @Property(seed = "1")
  void theSeedDecides(@ForAll long seed) {
    assertThat(Schedule.of(seed, LENGTH, ALL))
        .isEqualTo(Schedule.of(seed, LENGTH, Set.copyOf(ALL)))
        .isNotEqualTo(Schedule.of(seed + 1, LENGTH, ALL));
  }

  @Property(seed = "1")
  void fiveMinutesBringEveryKindThatIsAskedForAndNoOther(
      @ForAll long seed, @ForAll Set<Kind> kinds) {
    assertThat(Schedule.of(seed, LENGTH, kinds).stream().flatMap(List::stream).map(Fault::kind))
        .hasSameElementsAs(kinds);
  }

  @Property(seed = "1")
  void copiesAreTakenInOneLaneWhoseFaultsNeverOverlap(@ForAll long seed) {
    List<List<Fault>> lanes = Schedule.of(seed, LENGTH, ALL);
    assertThat(lanes)
        .filteredOn(lane -> lane.stream().anyMatch(fault -> fault.kind().lane == Lane.COPIES))
        .hasSize(1);
    for (List<Fault> lane : lanes) {
      Duration free = Duration.ZERO;
      for (Fault fault : lane) {
        assertThat(fault.at()).isGreaterThanOrEqualTo(free);
        free = fault.at().plus(fault.lasts());
      }
      assertThat(free).isLessThanOrEqualTo(LENGTH);
    }
  }
}

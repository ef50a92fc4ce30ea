package dev.cellar.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant;
import dev.cellar.auth.Identity;
import dev.cellar.error.ProblemException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommandQuotaTest {
  private static final int MANY = 2 * CommandQuota.BURST;

  private final CommandQuota quota = new CommandQuota();

  @Test
  void aLimitedTokenGetsOneBurstAndThenOneCommandASecond() {
    Identity writer = new Identity("app", new Grant(Grant.Role.WRITE, List.of(), List.of()));
    Identity tenant = new Identity("one", new Grant(Grant.Role.ADMIN, List.of("d"), List.of()));

    assertThat(admitted(writer, Duration.ZERO)).isEqualTo(CommandQuota.BURST);
    assertThat(admitted(writer, Duration.ofSeconds(3))).isEqualTo(3);
    assertThat(admitted(tenant, Duration.ofSeconds(3))).isEqualTo(CommandQuota.BURST);
    assertThat(admitted(writer, Duration.ofDays(9))).isEqualTo(CommandQuota.BURST);
  }

  @Test
  void anAdminOfTheWholeClusterHasNoLimit() {
    assertThat(admitted(new Identity("ops", Grant.EVERYTHING), Duration.ZERO)).isEqualTo(MANY);
  }

  private int admitted(Identity caller, Duration time) {
    for (int i = 0; i < MANY; i++) {
      try {
        quota.take(caller, time.toNanos());
      } catch (ProblemException e) {
        assertThat(e.code()).isEqualTo(ErrorCode.OVERLOADED);
        return i;
      }
    }
    return MANY;
  }
}

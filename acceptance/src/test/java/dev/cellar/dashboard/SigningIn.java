package dev.cellar.dashboard;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;

import com.microsoft.playwright.PlaywrightException;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cluster with credentials: its certificate, and what each token is shown. */
interface SigningIn extends Stage {
  @Test
  default void eachTokenSeesWhatItMayAndLeavesNothingBehind() {
    try (LocalCluster secured = new LocalCluster()) {
      String address = secured.add(it -> it.secured(NodeOptions.Security.of(trustedCredentials())));
      Http admin = secured.http();
      for (String name : List.of("mine", "payroll")) {
        secured.create(name, "{\"partitions\":1}");
        admin.put("/v1/datastores/" + name + "/groups/of-" + name, "{\"from\":\"now\"}").ok();
      }
      admin.put(Http.cell("payroll", "ann", "c"), "\"salary\"").ok();
      admin.put("/v1/queues/mail", "{\"partitions\":1}").ok();

      turnTo("https://" + address);
      page().navigate("/#view=data&datastore=payroll&row=ann&column=c");
      enter("cellar_wrong");
      assertThat(at("#token-problem")).isVisible();
      enter(" " + token(admin, "viewer", "") + " ");
      assertThat(at("article pre")).containsText("salary");
      at("#tab-overview").click();
      assertThat(at("#joining")).containsText("--join " + address + " --credentials");
      assertFits();
      page().goBack();
      page().reload();
      assertThat(at("article pre")).containsText("salary");

      admin.delete("/v1/tokens/viewer").ok();
      assertThat(at("#token-problem")).containsText("revoked");
      Assertions.assertThat(page().content() + page().url()).doesNotContain("salary", "payroll");
      enter(token(admin, "one-datastore", ",\"datastores\":[\"mine\"]"));
      assertThat(at("#ring path")).hasCount(1);
      assertThat(at("#lag tbody tr")).containsText("of-mine");
      assertThat(at(".panel:visible")).hasCount(2);
      assertThat(at(".problem:visible")).hasCount(0);
      assertThat(at("#health")).hasText("Limited token");
      Assertions.assertThat(page().content()).doesNotContain("payroll", "mail");
      assertFits();

      button("Sign out").click();
      assertThat(at("main")).isEmpty();
      Assertions.assertThat(page().evaluate("sessionStorage.length")).isEqualTo(0);
      enter(token(admin, "one-queue", ",\"queues\":[\"mail\"]"));
      assertThat(at("#lag tbody tr")).containsText("mail");
      assertThat(at(".panel:visible")).hasCount(1);
      at("#tab-data").click();
      assertThat(at("#datastores")).containsText("Your token covers no datastore");
    }
  }

  /** So the test above passes by trust in {@code ca.pem}, and not by ignoring errors. */
  @Test
  default void theBrowserRefusesAnotherClustersCertificate(@TempDir Path folder) {
    Path credentials = ClusterCredentials.create(folder.resolve("credentials")).folder();
    try (LocalCluster other = new LocalCluster()) {
      turnTo("https://" + other.add(it -> it.secured(NodeOptions.Security.of(credentials))));
      Assertions.assertThatThrownBy(() -> page().navigate("/"))
          .isInstanceOf(PlaywrightException.class)
          .hasMessageContaining("ERR_CERT_AUTHORITY_INVALID");
    }
  }

  private void enter(String token) {
    at("#token").fill(token);
    at("#token").press("Enter");
  }

  private static String token(Http admin, String name, String scope) {
    String body = "{\"name\":\"%s\",\"role\":\"read\"%s}".formatted(name, scope);
    return admin.post("/v1/tokens", body).ok().json().get("token").asText();
  }
}

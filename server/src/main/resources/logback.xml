<configuration>
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <!-- Messages can hold users' keys, which must not start lines or steer a terminal. -->
      <pattern>%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %-5level %logger{0}: %replace(%msg){'[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]', '?'}%n</pattern>
    </encoder>
  </appender>

  <logger name="dev.cellar" level="${cellar.log:-INFO}"/>
  <!-- Cellar reports these libraries' failures itself, once and in its own words. -->
  <logger name="org.apache.ratis" level="${cellar.log.ratis:-OFF}"/>
  <logger name="io.vertx.core.net.impl" level="OFF"/>
  <logger name="com.zaxxer.hikari" level="OFF"/>
  <logger name="org.mariadb.jdbc" level="OFF"/>
  <logger name="software.amazon.awssdk" level="OFF"/>

  <root level="ERROR">
    <appender-ref ref="stderr"/>
  </root>
</configuration>

<!-- Copies each JDBC driver, with what it needs, into a folder of its own under ${into}. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>varve</groupId>
  <artifactId>jdbc-drivers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <!-- Waterdrop's driver is the only one that comes without its libraries. -->
  <dependencies>
    <dependency>
      <groupId>ru.yandex.clickhouse</groupId>
      <artifactId>clickhouse-jdbc</artifactId>
      <version>0.1.39</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.6.1</version>
        <executions>
          <execution>
            <id>waterdrop</id>
            <phase>validate</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration><outputDirectory>${into}/waterdrop</outputDirectory></configuration>
          </execution>
          <execution>
            <id>others</id>
            <phase>validate</phase>
            <goals><goal>copy</goal></goals>
            <configuration>
              <artifactItems>
                <artifactItem>
                  <groupId>com.clickhouse</groupId>
                  <artifactId>clickhouse-jdbc</artifactId>
                  <version>0.11.2</version>
                  <classifier>all</classifier>
                  <outputDirectory>${into}/current</outputDirectory>
                </artifactItem>
                <artifactItem>
                  <groupId>com.clickhouse</groupId>
                  <artifactId>clickhouse-jdbc</artifactId>
                  <version>0.3.2-patch11</version>
                  <classifier>all</classifier>
                  <outputDirectory>${into}/seatunnel</outputDirectory>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>

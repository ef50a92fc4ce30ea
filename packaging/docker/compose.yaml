# UNTESTED: this has never been run by a Docker engine. docs/install.md has the steps.
# Three nodes, each with a MySQL server of its own.
name: cellar

x-mysql: &mysql
  image: mysql:8.4
  command: --skip-log-bin --innodb-log-writer-threads=OFF --performance-schema-instrument=memory/%=OFF
  restart: unless-stopped
  environment:
    MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    MYSQL_DATABASE: cellar
    MYSQL_USER: cellar
    MYSQL_PASSWORD: ${CELLAR_DATABASE_PASSWORD:?choose a password}
  healthcheck:
    test: mysqladmin ping --host 127.0.0.1 --silent
    interval: 2s
    retries: 90

x-node: &node
  image: cellar:local
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    CELLAR_DATABASE_PASSWORD: ${CELLAR_DATABASE_PASSWORD:?choose a password}
    CELLAR_JAVA_OPTS: -Xmx1g

# MySQL's own certificate is self-signed, so sslMode=trust encrypts without checking it.
services:
  mysql1: {<<: *mysql, volumes: ["mysql1:/var/lib/mysql"]}
  mysql2: {<<: *mysql, volumes: ["mysql2:/var/lib/mysql"]}
  mysql3: {<<: *mysql, volumes: ["mysql3:/var/lib/mysql"]}

  node1: &node1
    <<: *node
    command: >-
      serve --data /data --credentials /credentials --listen 0.0.0.0:7070 --advertise node1
      --join node2:7070,node3:7070 --database jdbc:mysql://mysql1/cellar?user=cellar&sslMode=trust
    depends_on: {mysql1: {condition: service_healthy}}
    volumes: ["node1:/data", "credentials:/credentials"]
    ports: ["127.0.0.1:7070:7070"]
  node2:
    <<: *node
    command: >-
      serve --data /data --credentials /credentials --listen 0.0.0.0:7070 --advertise node2
      --join node1:7070,node3:7070 --database jdbc:mysql://mysql2/cellar?user=cellar&sslMode=trust
    depends_on: {mysql2: {condition: service_healthy}}
    volumes: ["node2:/data", "credentials:/credentials"]
  node3:
    <<: *node
    command: >-
      serve --data /data --credentials /credentials --listen 0.0.0.0:7070 --advertise node3
      --join node1:7070,node2:7070 --database jdbc:mysql://mysql3/cellar?user=cellar&sslMode=trust
    depends_on: {mysql3: {condition: service_healthy}}
    volumes: ["node3:/data", "credentials:/credentials"]

  # It has a profile, so it runs only when it is named.
  init:
    <<: *node1
    profiles: [once]
    restart: "no"
    command: >-
      init --data /data --credentials /credentials --listen 0.0.0.0:7070 --advertise node1
      --join node2:7070,node3:7070 --database jdbc:mysql://mysql1/cellar?user=cellar&sslMode=trust

volumes: {credentials: {}, node1: {}, node2: {}, node3: {}, mysql1: {}, mysql2: {}, mysql3: {}}

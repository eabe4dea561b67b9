# A laptop stack: `docker compose run --rm demo`. See docs/deployment.md.
# Elasticsearch, Kafka and Spark ask for no password here, so every port is bound to 127.0.0.1.
name: seamline

x-seamline: &seamline
  build:
    context: .
    args:
      SEAMLINE_UID: ${SEAMLINE_UID:-1000}
  init: true

# Tasks open their input themselves, so the drivers and the worker have it at one path.
x-data: &data
  type: bind
  source: ${SEAMLINE_DATA:-./data}
  target: /data

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 60

x-password: &password ${SEAMLINE_MYSQL_PASSWORD:-seamline}

services:
  mysql:
    image: mysql:8.4.6
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: seamline
      MYSQL_USER: seamline
      MYSQL_PASSWORD: *password
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck:
      <<: *checks
      # Over TCP, since the server that the image starts to set itself up listens on a socket only.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]

  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:8.19.16
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=3s"]

  kibana:
    image: docker.elastic.co/kibana/kibana:8.19.16
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      elasticsearch: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:5601/api/status"]

  kafka:
    image: apache/kafka:4.1.1
    profiles: [kafka]
    hostname: kafka
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A broker tells each client where to find it, and the host needs another answer than the containers.
      KAFKA_LISTENERS: STACK://:9092,HOST://:9094,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:9092,HOST://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9094:9094"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *checks
      timeout: 15s  # the check starts a JVM
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]

  spark-master:
    <<: *seamline
    hostname: spark-master
    command: [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master]
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://spark-master:8080/json/"]

  spark-worker:
    <<: *seamline
    hostname: spark-worker
    command: [spark-class, org.apache.spark.deploy.worker.Worker, --memory, 2g, --cores, "2",
              --work-dir, /tmp/spark-work, "spark://spark-master:7077"]
    volumes: [*data]
    depends_on:
      spark-master: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://spark-worker:8081/json/"]

  jupyter:
    <<: *seamline
    hostname: jupyter
    command: [jupyter, lab, --ip=0.0.0.0, --no-browser]
    environment:
      # The certificate that MySQL makes for itself cannot be verified, and this network is the stack's own.
      SEAMLINE_MYSQL_URL: &mysql mysql://seamline@mysql/seamline?tls=unverified
      SEAMLINE_ELASTICSEARCH_URL: &elasticsearch elasticsearch://elasticsearch/seamline
      SEAMLINE_MYSQL_PASSWORD: *password
      # A session that names no master runs on the cluster, whose worker finds the driver by this name.
      PYSPARK_SUBMIT_ARGS: --master spark://spark-master:7077 pyspark-shell
      SPARK_LOCAL_IP: jupyter
    ports: ["127.0.0.1:8888:8888"]
    volumes: ["notebooks:/home/seamline/project/notebooks", *data]
    depends_on:
      spark-worker: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8888/api"]

  demo:
    <<: *seamline
    profiles: [demo]
    command: [sh, jobs/demo.sh, "spark://spark-master:7077", --to, *mysql, --to, *elasticsearch]
    environment:
      SEAMLINE_MYSQL_PASSWORD: *password
    volumes: [*data]
    depends_on:
      mysql: {condition: service_healthy}
      elasticsearch: {condition: service_healthy}
      spark-worker: {condition: service_healthy}
      kibana: {condition: service_started}
      jupyter: {condition: service_started}

volumes:
  mysql:
  elasticsearch:
  kafka:
  notebooks:

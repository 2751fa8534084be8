# The host reaches the cluster at 127.0.0.1:9092, and other containers at kafka:29092.
services:
  kafka:
    build: .
    environment:
      FENCEPOST_ADVERTISE: 127.0.0.1
      FENCEPOST_LISTENER: 29092=kafka
      FENCEPOST_CONTROL_ALLOW_HOST: kafka
      FENCEPOST_TOPIC: orders,invoices
    # On loopback only: neither Kafka nor the controls ask who is calling.
    ports:
      - 127.0.0.1:9092-9094:9092-9094
      - 127.0.0.1:9080:9080

  billing:
    build: examples/compose
    environment:
      KAFKA_BOOTSTRAP_SERVERS: kafka:29092
    depends_on:
      kafka:
        condition: service_healthy
    restart: on-failure
    init: true

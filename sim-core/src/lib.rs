//! A Kafka cluster as a pure state machine.

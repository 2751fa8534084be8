//! A Kafka cluster in one process, for testing exactly-once applications.

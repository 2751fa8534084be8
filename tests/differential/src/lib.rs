//! Plays generated histories against Kafka and fencepost, and compares the answers.

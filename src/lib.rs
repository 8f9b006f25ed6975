//! Data contracts for Kafka.

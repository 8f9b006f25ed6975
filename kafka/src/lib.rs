//! Typed rdkafka producers and consumers for kafka-contracts.

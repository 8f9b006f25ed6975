//! JSONata rules and migrations for kafka-contracts.

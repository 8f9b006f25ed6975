//! Field and payload encryption for kafka-contracts.

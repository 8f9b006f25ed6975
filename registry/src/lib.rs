//! Registry clients and the embedded registry of kafka-contracts.

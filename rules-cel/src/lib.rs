//! CEL rules and inline validation for kafka-contracts.

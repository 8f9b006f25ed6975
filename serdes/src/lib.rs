//! The contract model, framing, codecs and rule engine of kafka-contracts.

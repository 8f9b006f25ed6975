//! Contracts as code for kafka-contracts: lint, diff, test and publish.

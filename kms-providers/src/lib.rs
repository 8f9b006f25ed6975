//! Local, AWS, GCP, Azure and Vault key management for kafka-contracts.

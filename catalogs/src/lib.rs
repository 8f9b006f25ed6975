//! AWS Glue, Iglu, Segment and RudderStack for kafka-contracts.

//! The settings in which librdkafka's defaults can lose, misplace or repeat a record.

use rdkafka::ClientConfig;

/// The settings to start a producer from.
///
/// A key goes to the partition that Java's producers choose, where librdkafka's default chooses
/// another, and a retry neither repeats nor reorders a record. A record may be as large as in Java.
pub fn producer_config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("partitioner", "murmur2_random").set("enable.idempotence", "true");
    config.set("message.max.bytes", "1048576");
    // When librdkafka 2.16 starts over from its bootstrap servers, as it does after all brokers were
    // down, a transaction that is open hangs until it has expired.
    config.set("metadata.recovery.strategy", "none");
    config
}

/// The settings to start a consumer from. Add `bootstrap.servers` and `group.id`.
///
/// An offset is stored only for a settled record, a new group begins with the oldest record, the
/// records of aborted transactions stay hidden, and damage on the way is noticed.
pub fn consumer_config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("enable.auto.offset.store", "false").set("auto.offset.reset", "earliest");
    config.set("isolation.level", "read_committed").set("check.crcs", "true");
    config
}

/// Adds each setting of `defaults` that `config` does not have.
pub fn with_defaults(mut config: ClientConfig, defaults: &ClientConfig) -> ClientConfig {
    // `config_map` blanks out passwords, so the user's settings must not be copied through it.
    for (key, value) in defaults.config_map() {
        if config.get(key).is_none() {
            config.set(key, value);
        }
    }
    config
}

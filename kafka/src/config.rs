//! The settings in which librdkafka's defaults can misplace or repeat a record.

use rdkafka::ClientConfig;

/// The settings to start a producer from.
///
/// A key goes to the partition that Java's producers choose, where librdkafka's default chooses
/// another, and a retry neither repeats nor reorders a record.
pub fn producer_config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("partitioner", "murmur2_random").set("enable.idempotence", "true");
    config
}

/// Adds each setting of [`producer_config`] that `config` does not have.
pub fn with_producer_defaults(mut config: ClientConfig) -> ClientConfig {
    // `config_map` blanks out passwords, so the user's settings must not be copied through it.
    for (key, value) in producer_config().config_map() {
        if config.get(key).is_none() {
            config.set(key, value);
        }
    }
    config
}

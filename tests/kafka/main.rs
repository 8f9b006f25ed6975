//! Producers, consumers and dead letters on librdkafka's mock cluster.

mod consuming;
mod producing;
mod replaying;
mod settling;
mod support;

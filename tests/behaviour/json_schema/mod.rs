//! JSON records under a JSON Schema.

mod agreement;
mod schemas;
mod values;

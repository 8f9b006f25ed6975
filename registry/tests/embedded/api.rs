//! A bare HTTP client, so that the server is not judged by our own.

use kafka_contracts_registry::{EmbeddedRegistry, RegistryServer};
use kafka_contracts_serdes::internal::support::runtime::{self, block_on};
use serde_json::{Value, json};

/// The body, or the `error_code`. An empty body is null.
pub type Answer = Result<Value, u64>;

pub struct Api {
    pub server: RegistryServer,
    client: reqwest::Client,
}

impl Api {
    pub fn new() -> Self {
        Self::of(EmbeddedRegistry::new())
    }

    pub fn of(registry: EmbeddedRegistry) -> Self {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { server: RegistryServer::serve(registry).unwrap(), client }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.call("GET", path, String::new())
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.call("DELETE", path, String::new())
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.call("POST", path, body.to_string())
    }

    pub fn put(&self, path: &str, body: &Value) -> Answer {
        self.call("PUT", path, body.to_string())
    }

    /// The id and the version that `body` gets.
    pub fn register(&self, subject: &str, body: &Value) -> Result<(u64, u64), u64> {
        let stored = self.post(&format!("/subjects/{subject}/versions"), body)?;
        Ok((stored["id"].as_u64().unwrap(), stored["version"].as_u64().unwrap()))
    }

    pub fn latest(&self, subject: &str) -> Value {
        self.get(&format!("/subjects/{subject}/versions/latest")).unwrap()
    }

    /// Checks the form that every answer has.
    pub fn call(&self, method: &str, path: &str, body: String) -> Answer {
        let (status, headers, text) = self.exchange(method, path, body).unwrap();
        if status == 204 {
            return Ok(Value::Null);
        }
        assert_eq!(headers["content-type"], "application/vnd.schemaregistry.v1+json");
        let body: Value = serde_json::from_str(&text).unwrap();
        if status == 200 {
            return Ok(body);
        }
        // Shown if the test fails.
        println!("{method} {path}: {text}");
        assert!(body["error_code"].to_string().starts_with(&status.to_string()));
        assert!(!body["message"].as_str().unwrap().is_empty());
        Err(body["error_code"].as_u64().unwrap())
    }

    pub fn exchange(
        &self,
        method: &str,
        path: &str,
        body: String,
    ) -> reqwest::Result<(u16, reqwest::header::HeaderMap, String)> {
        let url = format!("{}{path}", self.server.url());
        let request = self.client.request(method.parse().unwrap(), url).body(body);
        let exchange = async move {
            let response = request.send().await?;
            Ok((response.status().as_u16(), response.headers().clone(), response.text().await?))
        };
        block_on(runtime::spawn(async { Ok(exchange.await) })).unwrap()
    }
}

pub fn avro(schema: Value) -> Value {
    json!({ "schema": schema.to_string() })
}

pub fn json_schema(schema: Value) -> Value {
    json!({ "schemaType": "JSON", "schema": schema.to_string() })
}

pub fn proto3(text: &str) -> Value {
    json!({ "schemaType": "PROTOBUF", "schema": format!("syntax = \"proto3\"; {text}") })
}

/// An Avro record of optional strings. Any two are compatible.
pub fn record(fields: &[&str]) -> Value {
    let field = |name| json!({ "name": name, "type": "string", "default": "" });
    avro(
        json!({ "type": "record", "name": "R", "fields": Vec::from_iter(fields.iter().map(field)) }),
    )
}

pub fn rule(name: &str, expr: &str) -> Value {
    json!({ "name": name, "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": expr })
}

pub fn reference(name: &str, subject: &str, version: i32) -> Value {
    json!({ "name": name, "subject": subject, "version": version })
}

/// Adds members to a request.
pub trait With: Sized {
    fn with(self, name: &str, value: impl Into<Value>) -> Self;

    fn with_properties(self, properties: Value) -> Self {
        self.with("metadata", json!({ "properties": properties }))
    }

    fn with_rules<const N: usize>(self, rules: [Value; N]) -> Self {
        self.with("ruleSet", json!({ "domainRules": Vec::from(rules) }))
    }
}

impl With for Value {
    fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self[name] = value.into();
        self
    }
}

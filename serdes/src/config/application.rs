//! The program that links the library, so that a fault can be traced to a release.

use super::Properties;

/// The settings `application.name` and `application.version`.
#[derive(Debug, Clone, Default)]
pub struct Application {
    /// The program's name.
    pub name: Option<String>,
    /// Its release.
    pub version: Option<String>,
}

impl Application {
    pub(super) fn of(properties: &Properties) -> Self {
        let text = |key| properties.get(key).map(str::trim).filter(|it| !it.is_empty());
        Self {
            name: text("application.name").map(str::to_owned),
            version: text("application.version").map(str::to_owned),
        }
    }

    /// Sets the gauge by which a dashboard joins other metrics to the release.
    pub(crate) fn announce(&self) {
        if self.name.is_some() || self.version.is_some() {
            metrics::gauge!(
                "kafka_contracts_application_info",
                "application" => self.name.clone().unwrap_or_default(),
                "version" => self.version.clone().unwrap_or_default(),
            )
            .set(1.0);
        }
    }
}

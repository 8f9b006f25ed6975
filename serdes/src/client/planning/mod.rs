//! From a serializer's options, or a record's framing, to a plan.

mod groups;
mod locate;
mod read;
mod recover;
mod write;

use std::sync::Arc;

use futures_util::future::BoxFuture;
pub(super) use groups::Following;
pub(super) use locate::{Located, Origin};
pub(super) use read::{ReadKey, Reading};
pub(super) use recover::Recovery;
pub(super) use write::{WriteKey, Writing};

use super::contracts::Client;
use crate::{
    Error, ErrorKind, Result, Subject,
    record::RustType,
    resolve::{Catalog, EmbeddedContract, Generated, LocalSchema, Naming, off_thread},
    schema::Loaded,
    support::{runtime, with_deep_stack},
};

impl Client {
    async fn parsed(&self, local: &Arc<LocalSchema>) -> Result<Arc<Loaded>> {
        let (catalog, owned) = (Arc::clone(&self.catalogs[0]), Arc::clone(local));
        let parse = move || async move { catalog.parse_local(&owned).await };
        self.local_schemas.get(Arc::clone(local), parse).await
    }

    async fn generated(&self, rust_type: RustType) -> Result<Option<Generated>> {
        if !rust_type.is_generated() {
            return Ok(None);
        }
        let limits = self.wiring.settings.limits;
        let parse = || off_thread(move || EmbeddedContract::parse(rust_type.contract, &limits));
        Generated::new(&self.embedded_contracts.get(rust_type.contract, parse).await?, rust_type)
            .map(Some)
    }
}

async fn subject_of(
    catalog: &Catalog,
    naming: &Naming,
    record_name: Option<&str>,
) -> Result<Subject> {
    catalog.subject(naming, record_name).await?.ok_or_else(|| {
        let message = "the subject strategy needs the record's name, and none is known: \
                       give it `with_record_name`, or a schema that has one";
        Error::new(ErrorKind::Config, message)
    })
}

/// Expressions and schemas nest, and executors may panic.
async fn compile<T: Send + Sync + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Arc<T>> {
    off_thread(move || with_deep_stack(0, work).map(Arc::new)).await
}

pub(super) async fn warm_up(loads: Vec<BoxFuture<'static, Result<()>>>) -> Result<()> {
    for load in loads {
        runtime::spawn(load).await?;
    }
    Ok(())
}

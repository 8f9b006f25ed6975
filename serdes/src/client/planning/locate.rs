//! Finds where a record names its contract.

use std::borrow::Cow;

use crate::{
    Header, RecordPart, Result, SchemaId, client::contracts::Client, config::IdSource, framing,
};

pub(in crate::client) struct Located<'de> {
    pub origin: Origin,
    /// The id header's value.
    pub header: &'de [u8],
    /// The payload, after whatever of the framing depends on the contract.
    pub body: Cow<'de, [u8]>,
}

#[derive(Clone, PartialEq)]
pub(in crate::client) enum Origin {
    /// Confluent's prefix leads the body.
    Prefix,
    Header,
    /// The framing of the client's registry at this position gave the id.
    Foreign(Box<(usize, SchemaId)>),
    Nowhere,
}

impl Client {
    #[inline(always)]
    pub(in crate::client) fn locate<'de>(
        &self,
        bytes: &'de [u8],
        headers: &'de [Header],
        part: RecordPart,
        source: IdSource,
    ) -> Result<Located<'de>> {
        let whole = |origin, header| Ok(Located { origin, header, body: Cow::Borrowed(bytes) });
        if source != IdSource::Prefix
            && let Some(header) = Header::last(headers, framing::id_header(part))
        {
            return whole(Origin::Header, header);
        }
        match source {
            IdSource::Settings => whole(Origin::Nowhere, &[]),
            _ if framing::has_magic(bytes) => whole(Origin::Prefix, &[]),
            _ => self.locate_foreign(bytes),
        }
    }

    #[inline(never)]
    fn locate_foreign<'de>(&self, bytes: &'de [u8]) -> Result<Located<'de>> {
        for (position, catalog) in self.catalogs.iter().enumerate() {
            if let Some(framing) = &catalog.framing
                && let Some(unframed) = framing.unframe(bytes, &self.wiring.settings.limits)?
            {
                let origin = Origin::Foreign(Box::new((position, unframed.id)));
                return Ok(Located { origin, header: &[], body: unframed.payload });
            }
        }
        Ok(Located { origin: Origin::Nowhere, header: &[], body: Cow::Borrowed(bytes) })
    }
}

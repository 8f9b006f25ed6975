//! What the SDK's errors mean. Most come as HTTP 400, so their names decide.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;

use crate::common::fault::{Fault, causes, describe};

/// A failed call as an error of the kind `Denied`, or else `Kms`. `reply` is the status and the
/// error's name, if the service answered.
pub fn explain(
    error: &(dyn Error + 'static),
    reply: Option<(u16, Option<&str>)>,
) -> kafka_contracts_serdes::Error {
    classify(error, reply).error
}

pub(crate) fn classify(error: &(dyn Error + 'static), reply: Option<(u16, Option<&str>)>) -> Fault {
    // One source of credentials wraps another's error, and any of them may know that it is final.
    let sources = causes(error).filter_map(|cause| cause.downcast_ref()).map(of_credentials);
    (sources.min_by_key(|fault| fault.error.is_retriable()))
        .or_else(|| reply.map(|(status, name)| of_reply(status, name)))
        .unwrap_or_else(|| Fault::unreachable(error))
}

fn of_reply(status: u16, name: Option<&str>) -> Fault {
    let detail = describe(status, name);
    match name.map(|name| name.trim_end_matches("Exception")) {
        Some("Throttling" | "LimitExceeded" | "RequestLimitExceeded") => Fault::throttled(detail),
        Some("DependencyTimeout" | "KeyUnavailable" | "KMSInternal" | "RequestTimeout") => {
            Fault::outage(detail)
        }
        Some(
            "AccessDenied"
            | "ExpiredToken"
            | "IncompleteSignature"
            | "InvalidClientTokenId"
            | "InvalidSignature"
            | "MissingAuthenticationToken"
            | "NotAuthorized"
            | "UnrecognizedClient",
        ) => Fault::denied(detail),
        _ if status < 300 => Fault::bad_reply(),
        _ => Fault::of_status(status, name),
    }
}

fn of_credentials(error: &CredentialsError) -> Fault {
    match error {
        CredentialsError::NonRecoverable(_) => {
            Fault::denied("the credentials were refused, or the role may not be assumed")
        }
        CredentialsError::InvalidConfiguration(_) => {
            Fault::denied("the profile or the credential variables are invalid")
        }
        CredentialsError::CredentialsNotLoaded(_) => Fault::denied("no credentials were found"),
        _ => Fault::outage("the source of credentials failed"),
    }
}

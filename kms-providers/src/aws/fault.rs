//! What the SDK's errors mean. Most come as HTTP 400, so their names decide.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_kms::error::{ProvideErrorMetadata, SdkError};

use crate::common::fault::{Fault, causes, describe};

pub fn classify<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E>) -> Fault {
    // One source of credentials wraps another's error, and any of them may know that it is final.
    let sources = causes(&error).filter_map(|cause| cause.downcast_ref()).map(of_credentials);
    if let Some(fault) = sources.min_by_key(|fault| fault.error.is_retriable()) {
        return fault;
    }
    match &error {
        SdkError::ServiceError(reply) => {
            of_reply(reply.raw().status().as_u16(), reply.err().code())
                .after(reply.raw().headers().get("retry-after"))
        }
        SdkError::ConstructionFailure(_) => Fault::refused("the SDK cannot build the request"),
        SdkError::ResponseError(reply) => of_reply(reply.raw().status().as_u16(), None),
        _ => Fault::unreachable(&error),
    }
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

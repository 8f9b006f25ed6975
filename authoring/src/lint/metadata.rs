//! Ownership, lifecycle, service levels and tag patterns.

use kafka_contracts_serdes::{
    Lifecycle,
    internal::{coverage::SlipKind, support::did_you_mean},
    rules::FieldType,
    service_levels::{FieldPath, ServiceLevels},
};

use super::{Findings, Review};
use crate::listing::ListedField;

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    let (file, contract) = (review.file, &review.file.contract);
    let line_of = |property| file.line_of(&["metadata", "properties", property]);
    let metadata = contract.metadata.clone().unwrap_or_default();
    let properties = || metadata.properties.keys().map(String::as_str);
    let misspelled = |name: &str| {
        properties()
            .find(|it| *it != name && strsim::damerau_levenshtein(&it.to_lowercase(), name) <= 1)
    };

    if contract.property("owner").is_none_or(|owner| owner.trim().is_empty()) {
        let advice = misspelled("owner").map(|found| format!(", only `{found}`"));
        let message = format!("there is no `owner` property{}", advice.unwrap_or_default());
        findings.warning("missing-owner", line_of("owner"), message);
    }
    match (contract.lifecycle(), misspelled("lifecycle")) {
        (Err(error), _) => {
            findings.error("lifecycle", line_of("lifecycle"), error.message());
        }
        (Ok(Lifecycle::Active), Some(found)) if contract.property("lifecycle").is_none() => {
            let message = format!("`{found}` is not enforced; did you mean `lifecycle`?");
            findings.warning("lifecycle", line_of(found), message);
        }
        _ => {}
    }
    for name in metadata.sensitive.iter().filter(|name| contract.property(name).is_none()) {
        let advice = did_you_mean(name, properties());
        let message = format!("`sensitive` names `{name}`, which is no property{advice}");
        findings.warning("sensitive", file.line_of(&["metadata", "sensitive"]), message);
    }

    for pattern in review.rules.coverage.unmatched_paths() {
        let is_reported =
            review.slips.iter().any(|slip| slip.kind == SlipKind::Path(pattern.into()));
        if !is_reported {
            let last = pattern.rsplit('.').next().unwrap_or(pattern);
            let advice = match review.places.iter().find(|place| place.name() == last) {
                Some(place) => format!("; did you mean `{}`?", place.full_name),
                None => did_you_mean(last, review.places.iter().map(ListedField::name)),
            };
            let message = format!("the pattern `{pattern}` matches no declared field{advice}");
            findings.warning(
                "unmatched-pattern",
                file.line_of(&["metadata", "tags", pattern]),
                message,
            );
        }
    }
    check_service_levels(review, findings);
}

fn check_service_levels(review: &Review<'_>, findings: &mut Findings<'_>) {
    let mut report = |property: &str, problem: String| {
        let line = review.file.line_of(&["metadata", "properties", property]);
        findings.error("service-level", line, format!("`{property}`: {problem}"));
    };
    let levels = match ServiceLevels::of(&review.file.contract) {
        Ok(Some(levels)) => levels,
        Ok(None) => return,
        Err(error) => return report(error.path().unwrap_or_default(), error.message().to_owned()),
    };
    let find = |path: &FieldPath| {
        review.places.iter().find(|place| place.field_path(&review.places) == *path).ok_or_else(
            || {
                let known = review.places.iter().map(|place| place.path.as_str());
                format!("the schema has no such field{}", did_you_mean(&path.to_string(), known))
            },
        )
    };
    if let Some((path, _)) = &levels.freshness {
        let tells_time = |(leaf, _): &(FieldType, _)| {
            matches!(leaf, FieldType::Int | FieldType::Long | FieldType::Double | FieldType::String)
        };
        let shape = &review.schema.shape;
        let is_time = |place: &ListedField<'_>| {
            place.is_open
                || place.leaves.iter().any(tells_time)
                || shape[place.node].kind.label() == "google.protobuf.Timestamp"
        };
        match find(path) {
            Ok(place) if is_time(place) => {}
            Ok(_) => report(ServiceLevels::FRESHNESS_FIELD, "the field cannot hold a time".into()),
            Err(problem) => report(ServiceLevels::FRESHNESS_FIELD, problem),
        }
    }
    for (path, _) in &levels.null_rates {
        if let Err(problem) = find(path) {
            report(&format!("{}{path}", ServiceLevels::NULL_RATE), problem);
        }
    }
}

//! Finds the name that someone probably meant.

/// The candidate closest to `name`, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 256;
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let name = name.to_lowercase();
    (candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST_COMPARED))
        .map(|candidate| {
            (strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()), candidate)
        })
        .filter(|(similarity, _)| *similarity >= 0.4)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// ``; did you mean `x`?`` to end a message with, or nothing.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map(|found| format!("; did you mean `{found}`?")).unwrap_or_default()
}

/// Whether two different names are so alike that one is probably a slip for the other: they differ
/// in letter case, in punctuation, or in a letter or two. The shorter the names, the less they may
/// differ, since `job` is no slip for `dob`. Numbered names such as `line1` and `line2` are distinct.
pub fn is_near_miss(one: &str, other: &str) -> bool {
    const LONGEST_COMPARED: usize = 256;
    let lengths = [one.len(), other.len()];
    if one == other || lengths[0].abs_diff(lengths[1]) > 8 || lengths[0] > LONGEST_COMPARED {
        return false;
    }
    let [one, other] = [one, other].map(|name| -> Vec<char> {
        name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    });
    let both = |change: fn(&mut Vec<char>)| {
        let [mut one, mut other] = [one.clone(), other.clone()];
        change(&mut one);
        change(&mut other);
        one == other
    };
    let longer = one.len().max(other.len());
    if one == other {
        return longer > 0;
    }
    if longer < 3 || both(|name| name.retain(|it| !it.is_numeric())) {
        return false;
    }
    match strsim::generic_damerau_levenshtein(&one, &other) {
        _ if both(Vec::dedup) => true,
        1 => longer >= 5 || one.first() == other.first() || both(|name| name.sort_unstable()),
        2 => longer >= 6,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_near_miss;

    #[test]
    fn slips_are_near_misses_and_other_short_words_are_not() {
        for (one, other, expected) in [
            ("PII", "pii", true),
            ("PII", "PII ", true),
            ("PII", "PIIII", true),
            ("PII", "IPI", true),
            ("ssn", "snn", true),
            ("email", "emial", true),
            ("tax_id", "taxId", true),
            ("SECRET", "SEKRT", true),
            ("ssn", "ssn", false),
            ("ssn", "lsn", false),
            ("ssn", "isbn", false),
            ("dob", "job", false),
            ("phone", "photo", false),
            ("line1", "line2", false),
            ("a", "b", false),
            ("*", "?", false),
        ] {
            assert_eq!(is_near_miss(one, other), expected, "{one} and {other}");
            assert_eq!(is_near_miss(other, one), expected, "{other} and {one}");
        }
    }
}

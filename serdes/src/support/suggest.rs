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
/// differ, since `job` is no slip for `dob`.
pub fn is_near_miss(one: &str, other: &str) -> bool {
    differ_by(one, other, |[one, other], edits| match (edits, one.len().max(other.len())) {
        (1, longer) => longer >= 5 || one.first() == other.first(),
        (_, longer) => longer >= 6,
    })
}

/// As [`is_near_miss`], for a name that is held against schemas which it was not written for. There
/// `card` meets `cart` and `gender` meets `vendor`, so only what is unlikely to be a word counts.
pub(crate) fn is_misspelling(one: &str, other: &str) -> bool {
    differ_by(one, other, |[one, other], edits| {
        let (longer, begin_alike) = (one.len().max(other.len()), one.first() == other.first());
        match edits {
            1 => {
                longer >= 5
                    && begin_alike
                    && (one.len() != other.len() || one.last() == other.last())
            }
            _ => longer >= 9 && begin_alike,
        }
    })
}

/// Whether two names differ only in case, punctuation, doubled letters or a swap, or by one or two
/// edits that `is_few` accepts for their letters.
fn differ_by(one: &str, other: &str, is_few: impl Fn([&[char]; 2], usize) -> bool) -> bool {
    const LONGEST_COMPARED: usize = 256;
    let lengths = [one.len(), other.len()];
    if one == other || lengths[0].abs_diff(lengths[1]) > 8 || lengths[0] > LONGEST_COMPARED {
        return false;
    }
    let are_siblings = are_siblings(one, other) || are_siblings(other, one);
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
    if longer < 3 || are_siblings || both(|name| name.retain(|it| !it.is_numeric())) {
        return false;
    }
    if both(Vec::dedup) {
        return true;
    }
    // Each letter that only one has takes an edit, so most pairs need no costly comparison.
    let missing = other.iter().filter(|it| !one.contains(it)).count();
    if missing.max(one.len().abs_diff(other.len())) > 2 {
        return false;
    }
    match strsim::generic_damerau_levenshtein(&one, &other) {
        1 if both(|name| name.sort_unstable()) => true,
        edits @ (1 | 2) => is_few([&one, &other], edits),
        _ => false,
    }
}

/// Names such as `SENSITIVE` and `INSENSITIVE`, or `CLASS_A` and `CLASS_B`, differ on purpose.
fn are_siblings(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(str::to_lowercase);
    let series = |name: &str| {
        let (series, label) = name.rsplit_once(['_', '-', ' '])?;
        (label.len() == 1).then(|| series.to_owned())
    };
    let prefix = one.strip_suffix(&other).map(|it| it.trim_end_matches(['_', '-', ' ']));
    matches!(prefix, Some("un" | "in" | "no"))
        || series(&one).is_some_and(|it| Some(it) == series(&other))
}

#[cfg(test)]
mod tests {
    use super::{is_misspelling, is_near_miss};

    #[test]
    fn other_words_are_no_misspellings() {
        let words = [
            "card cart",
            "gender vendor",
            "gender sender",
            "pan plan",
            "user_ip user_id",
            "password passport",
        ];
        let slips =
            ["ssn snn", "ssn SSN", "email emial", "email emal", "email emeil", "address adres"];
        for (pairs, expected) in [(words, false), (slips, true)] {
            for (one, other) in pairs.iter().filter_map(|it| it.split_once(' ')) {
                assert_eq!(is_misspelling(one, other), expected, "{one} and {other}");
            }
        }
    }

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
            ("RESTRICTED", "UNRESTRICTED", false),
            ("CLASS_A", "CLASS_B", false),
            ("*", "?", false),
        ] {
            assert_eq!(is_near_miss(one, other), expected, "{one} and {other}");
            assert_eq!(is_near_miss(other, one), expected, "{other} and {one}");
        }
    }
}

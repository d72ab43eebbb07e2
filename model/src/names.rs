//! Names as people type them.

use unicode_normalization::UnicodeNormalization;

/// Longer names are no typing slips, and comparing them would be slow.
const LONGEST_COMPARED: usize = 100;

/// One spelling for an accented letter, whether it was typed whole or as a letter and an accent.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// `name` without differences of case or typeface, so that a micro sign equals a mu.
pub fn folded(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).collect()
}

/// The end of a message about the unknown `name`: the nearest known name if one is close, else a list.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let known: Vec<&str> = known.into_iter().collect();
    let comparable = |name: &str| folded(name).chars().take(LONGEST_COMPARED).collect::<String>();
    let typed = comparable(name);
    let distances = known.iter().map(|name| (strsim::osa_distance(&typed, &comparable(name)), name));
    match distances.min_by_key(|&(distance, _)| distance) {
        None => String::new(),
        Some((distance, nearest)) if distance <= typed.chars().count().div_ceil(3) => {
            format!("; did you mean `{nearest}`?")
        }
        Some(_) if known.len() > LISTED => format!("; expected one of {}, ...", known[..LISTED].join(", ")),
        Some(_) => format!("; expected one of {}", known.join(", ")),
    }
}

//! Tells another spelling of a unit from another unit. Nothing is ever converted.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// What a sensor gives before it is scaled, which could stand for any quantity.
const RAW: &str = "raw";
/// Each quantity's units, and each unit's spellings. A unit that is not here equals only its own spelling.
const UNITS: [(&str, &[&str]); 9] = [
    // A degree sign from a file in Latin-1 arrives as U+FFFD.
    ("angle", &["rad radian", "deg degree ° º \u{fffd}", "rev revolution", "mrad", "mdeg", "cdeg"]),
    ("time", &["s S sec second", "ms msec millisecond", "us µs μs", "min minute", "h hr hour"]),
    ("length", &["m meter metre", "mm millimeter millimetre", "cm", "km", "um µm μm", "ft foot feet", "inch"]),
    ("current", &["A amp ampere", "mA", "kA"]),
    ("voltage", &["V volt", "mV", "kV"]),
    ("force", &["N newton", "mN", "kN", "lbf"]),
    ("pressure", &["Pa pascal", "hPa mbar", "kPa", "MPa", "bar", "psi"]),
    ("temperature", &["K kelvin", "degC °C ºC ℃ \u{fffd}C celsius", "degF °F \u{fffd}F fahrenheit"]),
    (RAW, &["count lsb"]),
];
/// Short forms of compound units.
const COMPOUNDS: [(&str, &str); 4] = [("rpm", "rev/min"), ("dps", "deg/s"), ("kph", "km/h"), ("Nm", "N m")];
/// Other ways to write a quotient or a power.
const NOTATIONS: [(&str, &str); 7] =
    [(" per ", "/"), ("**", "^"), ("⁻", "-"), ("−", "-"), ("¹", "1"), ("²", "2"), ("³", "3")];

/// A word of a unit, with its power.
struct Factor {
    symbol: String,
    quantity: Option<&'static str>,
    power: i32,
}

/// Whether two texts spell one unit, as `rad/s`, `[rad/sec]` and `rad s^-1` do.
pub(super) fn is_same(written: &str, unit: &str) -> bool {
    let powers = |unit| {
        let mut powers = BTreeMap::new();
        for Factor { symbol, power, .. } in factors(unit)? {
            *powers.entry(symbol).or_insert(0) += i64::from(power);
        }
        Some(powers)
    };
    let plain = |unit: &str| unit.replace([' ', '(', ')', '[', ']'], "").trim_matches('-').to_owned();
    plain(written) == plain(unit) || powers(written).is_some_and(|written| Some(written) == powers(unit))
}

/// Whether `text` is certainly a unit.
pub(super) fn is_known(text: &str) -> bool {
    factors(text).is_some_and(|factors| factors.iter().all(|factor| factor.quantity.is_some()))
}

/// Whether `text` is another unit for what `unit` measures, as `deg/s` is for `rad/s`.
pub(super) fn is_rival(text: &str, unit: &str) -> bool {
    let quantity = |text| leading(text)?.quantity;
    let is_alike = |ours| quantity(text).is_some_and(|theirs| theirs == ours || theirs == RAW);
    is_known(text) && !is_same(text, unit) && quantity(unit).is_some_and(is_alike)
}

/// The first word in free text that measures what the first word of `unit` does, on another scale.
pub(super) fn rival_word<'a>(text: &'a str, unit: &str) -> Option<&'a str> {
    // The functions in a system file take radians.
    let ours = leading(if unit.is_empty() { "rad" } else { unit }).filter(|ours| ours.quantity.is_some())?;
    // Single letters mean too many other things.
    let mut words = text.split(|c| !is_letter(c)).filter(|word| word.len() > 1 && !word.contains('\u{fffd}'));
    words.find(|word| leading(word).is_some_and(|word| word.quantity == ours.quantity && word.symbol != ours.symbol))
}

fn leading(unit: &str) -> Option<Factor> {
    factors(unit)?.into_iter().next()
}

/// `None` for what is no product of powers of words, such as `0.1 rad`.
fn factors<'a>(unit: &'a str) -> Option<Vec<Factor>> {
    let respell = |unit: Cow<'a, str>, (from, to): &(&str, &str)| match unit.contains(from) {
        true => unit.replace(from, to).into(),
        false => unit,
    };
    let unit = NOTATIONS.iter().fold(unit.into(), respell);
    let mut factors = Vec::new();
    for (part, text) in unit.split('/').enumerate() {
        let terms = text.split([' ', '*', '·', '⋅', '.', '(', ')', '[', ']']);
        for term in terms.filter(|term| !["", "1", "-"].contains(term)) {
            let (word, power) = term.split_at(term.find(|c| !is_letter(c)).unwrap_or(term.len()));
            let power = if power.is_empty() { 1 } else { power.trim_start_matches('^').parse::<i8>().ok()?.into() };
            let power: i32 = if part == 0 { power } else { -power };
            match COMPOUNDS.iter().find(|(short, _)| *short == word || *short == word.to_ascii_lowercase()) {
                _ if word.is_empty() => return None,
                Some((_, long)) => {
                    factors
                        .extend(self::factors(long)?.into_iter().map(|one| Factor { power: one.power * power, ..one }));
                }
                None => factors.push(factor(word, power)),
            }
        }
    }
    Some(factors)
}

fn factor(word: &str, power: i32) -> Factor {
    static SPELLINGS: LazyLock<BTreeMap<&str, (&str, &str)>> = LazyLock::new(|| {
        let units = UNITS.iter().flat_map(|&(quantity, units)| units.iter().map(move |&unit| (quantity, unit)));
        units.flat_map(|found @ (_, unit)| unit.split(' ').map(move |spelling| (spelling, found))).collect()
    });
    match SPELLINGS.get(word).or_else(|| as_names(word).find_map(|name| SPELLINGS.get(&*name))) {
        Some(&(quantity, unit)) => Factor { symbol: unit.into(), quantity: Some(quantity), power },
        None => Factor { symbol: word.into(), quantity: None, power },
    }
}

/// A name may change its case or be plural, but not a symbol: `mV` is not `MV`, nor `ms` the plural of `m`.
fn as_names(word: &str) -> impl Iterator<Item = String> {
    let forms = [word, word.strip_suffix(['s', 'S']).unwrap_or_default()];
    forms.into_iter().filter(|form| form.len() > 2).map(str::to_ascii_lowercase)
}

fn is_letter(c: char) -> bool {
    c.is_alphabetic() || ['°', '℃', '\u{fffd}'].contains(&c)
}

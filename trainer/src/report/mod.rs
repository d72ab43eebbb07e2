//! One HTML page for an assessor, which needs no other file and runs no script.

mod words;

use crate::CertificateFile;
use crate::certify::figures::{bounds, inward};
use crate::certify::{final_bounds_of, reach_of};
use crate::export::{Firmware, integer};
use crate::plot::{Format, PlotOptions, certificate_figure};
use base64::prelude::*;
use html_escape::encode_text;
use roacert_runtime::integer::Monitor;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Obligation, Outcome, Report, verify_each};
use sha2::{Digest, Sha256};

/// Proves the certificate, which is stored under `name`, and writes it all up. `model` is the system as text.
pub fn report(name: &str, file: CertificateFile, model: &str, budget: &Budget) -> (String, Outcome) {
    let (certificate, results) = (&file.as_read(), verify_each(file.image().bytes(), budget));
    let failures = || results.iter().map(|(_, report)| &report.outcome).filter(|outcome| **outcome != Outcome::Proved);
    let outcome = failures().find(|outcome| matches!(outcome, Outcome::Refuted(_))).or(failures().next()).cloned();
    let (class, verdict) = match outcome {
        None => ("proved", format!("Proved: every obligation of this {} holds.", certificate.claim.name())),
        Some(_) => (
            "unproved",
            "NOT PROVED: an obligation below did not hold. Rely on nothing that this certificate claims.".into(),
        ),
    };
    let mut sections = vec![
        ("What is claimed", list(words::claims(certificate))),
        ("What is assumed", list(words::assumptions(certificate))),
        ("The obligations", obligations(certificate, &results)),
    ];
    sections.extend(outcome.is_none().then(|| ("How far each state can go", extents(certificate, budget))));
    let (costs, hashes) = (costs(&file), repetition(name, &file));
    sections.extend([
        ("The set", picture(name, file)),
        ("The model", format!("<pre>{}</pre>", encode_text(model))),
        ("On the device", costs),
        ("To repeat this", hashes),
    ]);
    let body: String = sections.iter().map(|(title, content)| format!("<h2>{title}</h2>\n{content}\n")).collect();
    let (title, style) = (encode_text(&certificate.system.name), include_str!("style.css"));
    let page = format!(
        "<!DOCTYPE html>\n<!-- Written by `roacert report`. -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title>\n<style>\n{style}</style>\n\
         <h1>The certificate of {title}</h1>\n<p class=\"{class}\">{verdict}</p>\n{body}</html>\n"
    );
    (page, outcome.unwrap_or(Outcome::Proved))
}

fn list(items: Vec<&str>) -> String {
    format!("<ul>{}</ul>", String::from_iter(items.iter().map(|item| format!("<li>{}</li>\n", encode_text(item)))))
}

fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let row = |tag: &str, cells: [String; N]| {
        format!("<tr>{}</tr>\n", String::from_iter(cells.map(|cell| format!("<{tag}>{}</{tag}>", encode_text(&cell)))))
    };
    format!(
        "<table>{}{}</table>",
        row("th", titles.map(String::from)),
        String::from_iter(rows.into_iter().map(|cells| row("td", cells)))
    )
}

fn obligations(certificate: &Certificate, results: &[(Obligation, Report)]) -> String {
    let row = |(obligation, Report { outcome, boxes, .. }): &(Obligation, Report)| {
        let (meaning, result) = match outcome {
            Outcome::Proved => (words::meaning(*obligation, certificate)?, "proved".into()),
            Outcome::Refuted(failure) | Outcome::Undecided(failure) => {
                let kind = if matches!(outcome, Outcome::Refuted(_)) { "REFUTED" } else { "UNDECIDED" };
                let place = failure.point.as_ref().map(|point| format!(" ({})", point.describe(&certificate.system)));
                let meaning = words::meaning(*obligation, certificate).unwrap_or_default();
                (meaning, format!("{kind}: {}{}", failure.reason, place.unwrap_or_default()))
            }
        };
        Some([obligation.to_string(), meaning.into(), boxes.to_string(), result])
    };
    table(["Obligation", "Meaning", "Boxes", "Result"], results.iter().filter_map(row))
}

fn extents(certificate: &Certificate, budget: &Budget) -> String {
    let (reach, ends) = (reach_of(certificate, budget), final_bounds_of(certificate, budget));
    let span = |all: &Option<Vec<[f64; 2]>>, i: usize, round: fn([f64; 2]) -> [String; 2]| {
        all.as_ref().and_then(|all| all.get(i)).map(|&ends| round(ends).join(" to ")).unwrap_or_default()
    };
    let states = certificate.system.states.iter().zip(&certificate.inner_ranges).enumerate();
    let rows = states.map(|(i, (state, [low, high]))| {
        [
            state.name.clone(),
            state.unit.clone(),
            format!("{low} to {high}"),
            span(&reach, i, inward),
            span(&ends, i, bounds),
        ]
    });
    let note = "<p>A reach is proved to be inside, with the other states at V's centre. A trap's final bounds hold once its inner set is reached.</p>";
    format!("{}{note}", table(["State", "Unit", "Range", "Reach", "Final bounds"], rows))
}

/// As an image, so that nothing in it can act on the page.
fn picture(name: &str, file: CertificateFile) -> String {
    match certificate_figure(&[(name.into(), file)], &PlotOptions::default())
        .and_then(|figure| figure.encode(Format::Svg))
    {
        Ok(svg) => {
            format!("<img alt=\"The proved set\" src=\"data:image/svg+xml;base64,{}\">", BASE64_STANDARD.encode(svg))
        }
        Err(error) => format!("<p>There is no picture: {}.</p>", encode_text(&error.to_string())),
    }
}

fn costs(file: &CertificateFile) -> String {
    let (cost, words) = (file.runtime().cost(), integer::words(&file.as_read()).unwrap_or_default());
    let floats = [
        "32-bit floats".into(),
        Firmware::new(file).bytes().len().to_string(),
        cost.products.to_string(),
        cost.stack.to_string(),
    ];
    let integers = Monitor::load(&words).ok().map(|monitor| {
        [
            "integers".into(),
            size_of_val(&words[..]).to_string(),
            monitor.products().to_string(),
            Monitor::STACK.to_string(),
        ]
    });
    let note = "<p>These follow from the certificate, and were not measured on a device. The time of a check is nearly proportional to its multiplications.</p>";
    let titles = ["Arithmetic", "Bytes of data", "Multiplications of a check", "Most bytes of stack, for any call"];
    format!("{}{note}", table(titles, [floats].into_iter().chain(integers)))
}

fn repetition(name: &str, file: &CertificateFile) -> String {
    let hash = |bytes: &[u8]| String::from_iter(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")));
    let integers = integer::words(&file.as_read())
        .ok()
        .map(|words| ("SHA-256 of export --format integer", hash(&integer::bytes(&words))));
    let rows = [
        ("roacert", env!("CARGO_PKG_VERSION").into()),
        ("The model's fingerprint", format!("{:#018x}", file.runtime().fingerprint())),
        ("SHA-256 of the certificate", hash(file.image().bytes())),
        ("SHA-256 of export --format bin", hash(Firmware::new(file).bytes())),
    ];
    let rows = rows.into_iter().chain(integers).map(|(what, value)| [what.into(), value]);
    let quoted = format!("'./{}'", name.replace('\'', r"'\''"));
    let commands = format!("sha256sum {quoted}\nroacert verify {quoted}\nroacert report {quoted}");
    format!("{}<pre>{}</pre>", table(["Of", "Value"], rows), encode_text(&commands))
}

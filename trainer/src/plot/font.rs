//! The bundled font, so that no layout or PNG depends on what the machine has installed.

use skrifa::prelude::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider, charmap::Charmap, metrics::GlyphMetrics};
use std::sync::LazyLock;

/// An SVG viewer without DejaVu Sans falls back on Verdana, which is about as wide.
pub(super) const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

/// The font's file.
pub(super) fn bytes() -> &'static [u8] {
    dejavu::sans::regular()
}

/// In ems.
fn advance(character: char) -> f64 {
    static FACE: LazyLock<(Charmap, GlyphMetrics)> = LazyLock::new(|| {
        let font = FontRef::new(bytes()).expect("the font is valid");
        (font.charmap(), font.glyph_metrics(Size::new(1.0), LocationRef::default()))
    });
    let (glyphs, metrics) = &*FACE;
    metrics.advance_width(glyphs.map(character).unwrap_or_default()).map_or(0.0, f64::from)
}

/// The width of `text` in ems.
pub(super) fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

/// `text` without the characters that XML forbids, cut to at most `ems` wide.
pub(super) fn fitted(text: &str, ems: f64) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if width(&text) <= ems {
        return text;
    }
    let mut room = ems - advance('…');
    let fits = |&character: &char| {
        room -= advance(character);
        room >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// `text` broken at spaces into lines of at most `ems`.
pub(super) fn wrapped(text: &str, ems: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + width(" ") + width(word) <= ems => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

//! The bundled font, so that no picture depends on what the machine has installed.

use std::sync::LazyLock;
use tiny_skia::{Path, PathBuilder};
use ttf_parser::{Face, GlyphId, OutlineBuilder};

/// An SVG viewer without DejaVu Sans falls back on Verdana, which is about as wide.
pub(super) const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// plotters measures a font by its line height, which it takes to be this many ems.
pub(super) const LINE_HEIGHT: f64 = 1.24;

static FACE: LazyLock<Face> = LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the font is valid"));

fn glyph(character: char) -> (GlyphId, f32) {
    let id = FACE.glyph_index(character).unwrap_or_default();
    (id, f32::from(FACE.glyph_hor_advance(id).unwrap_or(0)) / f32::from(FACE.units_per_em()))
}

/// The width of `text` in ems.
pub(super) fn width(text: &str) -> f64 {
    text.chars().map(|character| f64::from(glyph(character).1)).sum()
}

/// `text` without the characters that XML forbids, cut to at most `ems` wide.
pub(super) fn fitted(text: &str, ems: f64) -> String {
    let mut text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if width(&text) > ems {
        while width(&text) > ems - 1.0 && text.pop().is_some() {}
        text.push('…');
    }
    text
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

/// The outline of `text` in ems, from the left end of its baseline, with y downward.
pub(super) fn outline(text: &str) -> Option<Path> {
    let mut pen = Pen { path: PathBuilder::new(), left: 0.0 };
    for (id, advance) in text.chars().map(glyph) {
        FACE.outline_glyph(id, &mut pen);
        pen.left += advance;
    }
    pen.path.finish()
}

struct Pen {
    path: PathBuilder,
    left: f32,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> (f32, f32) {
        let em = f32::from(FACE.units_per_em());
        (self.left + x / em, -y / em)
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.path.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let (x, y) = self.place(x, y);
        self.path.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let ((x1, y1), (x, y)) = (self.place(x1, y1), self.place(x, y));
        self.path.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let ((x1, y1), (x2, y2), (x, y)) = (self.place(x1, y1), self.place(x2, y2), self.place(x, y));
        self.path.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}

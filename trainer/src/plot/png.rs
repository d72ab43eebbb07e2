//! Renders an SVG's pixels with resvg.

use super::error::PlotError;
use super::font;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, Options, Resolvers, Tree};
use std::fmt::Display;

/// A PNG has two pixels for each of the SVG's, unless that would make a side longer than this.
const LONGEST_SIDE: f32 = 4000.0;

/// Sets all text in the bundled font.
struct BundledFont;

impl FontResolver for BundledFont {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, _: FontKey) -> Option<FontData> {
        Some(FontData::new(font::bytes(), 0))
    }
}

pub(super) fn render(svg: String) -> Result<Vec<u8>, PlotError> {
    let resolvers = Resolvers { font: &BundledFont, ..Resolvers::default() };
    let tree = Tree::from_str(&svg, &Options::default(), &resolvers).map_err(failure)?;
    drop(svg);
    let (width, height) = (tree.size().width(), tree.size().height());
    let zoom = (LONGEST_SIDE / width.max(height)).min(2.0);
    let [columns, rows] = [width, height].map(|side| ((zoom * side) as u32).max(1));
    let mut pixmap = Pixmap::new(columns, rows).ok_or_else(|| failure("it has no size"))?;
    resvg::render(&tree, Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());
    drop(tree);
    pixmap.encode_png().map_err(failure)
}

fn failure(cause: impl Display) -> PlotError {
    PlotError::Render { cause: cause.to_string() }
}

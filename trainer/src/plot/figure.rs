//! Lays panels out under a title and over a legend, and encodes the picture.

use super::canvas::{Anchor, Canvas, Frame, Pixel};
use super::error::PlotError;
use super::framed::{Framed, NORMAL};
use super::panel::Panel;
use super::style::{Area, Marker, Pen};
use super::{font, png};
use std::path::Path;

const MARGIN: f64 = 16.0;
const TITLE: f64 = 16.0;
const NOTE: f64 = 12.0;
const NOTE_LINE: f64 = 17.0;
const LINE: f64 = 21.0;
/// The width of a legend's symbol with the space after it, and the space between entries.
const SYMBOL: f64 = 36.0;
const SPACING: f64 = 22.0;
/// The least space between the labels of neighbouring panels.
const GUTTER: f64 = 14.0;

/// A kind of picture file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Vectors, with text kept as text.
    Svg,
    /// Pixels.
    Png,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Result<Self, PlotError> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            Some(extension) if extension == "png" => Ok(Self::Png),
            _ => Err(PlotError::Extension { path: path.into() }),
        }
    }
}

/// What a legend shows beside a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// A set.
    Area(Area),
    /// A curve.
    Line(Pen),
    /// A streamline.
    Flow(Pen),
    /// A mark.
    Marker(Marker),
}

/// A whole picture.
#[derive(Clone, Debug, Default)]
pub struct Figure {
    /// The heading.
    pub title: String,
    /// Smaller paragraphs below the heading.
    pub notes: Vec<String>,
    /// The panels, row by row, each row from the left.
    pub rows: Vec<Vec<Panel>>,
    /// Whether each row shares its vertical axis and each column its horizontal one, as in a grid of slices.
    pub shared_axes: bool,
    /// Shown below the panels or, with shared axes, in the corner that a triangle of them leaves empty.
    pub legend: Vec<(Key, String)>,
}

/// Where everything goes, in pixels.
struct Layout<'a> {
    size: Pixel,
    notes: Vec<String>,
    panels: Vec<Vec<Framed<'a>>>,
    frames: Vec<Vec<Frame>>,
    legend: Vec<Pixel>,
}

impl Figure {
    /// The bytes of the picture's file. The same figure always gives the same bytes.
    ///
    /// This is where a panel that was given an unusable [`Axis`](super::Axis) or [`Field`](super::Field) is refused.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>, PlotError> {
        self.rows.iter().flatten().try_for_each(Panel::check)?;
        let svg = self.draw(&self.layout()).into_svg();
        match format {
            Format::Svg => Ok(svg.into()),
            Format::Png => png::render(svg),
        }
    }

    fn layout(&self) -> Layout<'_> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let side = match (columns, self.shared_axes) {
            (0..=1, _) => 520.0,
            (2, _) => 360.0,
            (3, true) => 250.0,
            (_, true) => 190.0,
            (_, false) => 320.0,
        };
        let framed_row = |index: usize| {
            let labelled = |column| [index + 1 == self.rows.len(), column == 0].map(|outer| outer || !self.shared_axes);
            self.rows[index]
                .iter()
                .enumerate()
                .map(|(column, panel)| Framed::new(panel, side, labelled(column)))
                .collect()
        };
        let panels: Vec<Vec<Framed>> = (0..self.rows.len()).map(framed_row).collect();
        let mut lefts = Vec::new();
        let mut right = MARGIN - GUTTER;
        for column in 0..columns {
            let margins = panels.iter().filter_map(|row| row.get(column)).map(Framed::margins);
            let [before, after] = margins.fold([0f64; 2], |most, next| [0, 1].map(|i| most[i].max(next[i])));
            lefts.push(right + GUTTER + before);
            right = lefts[column] + side + after;
        }
        let width = right + MARGIN;
        let wrapped = |note: &String| font::wrapped(note, (width - 2.0 * MARGIN) / NOTE);
        let notes: Vec<String> = self.notes.iter().flat_map(wrapped).collect();
        let mut frames = Vec::new();
        let mut bottom = MARGIN + TITLE + 8.0 + NOTE_LINE * notes.len() as f64;
        for (index, row) in self.rows.iter().enumerate() {
            let top = bottom + if row.iter().any(|panel| !panel.title.is_empty()) { 30.0 } else { 8.0 };
            frames.push(lefts.iter().map(|&left| Frame { left, top, width: side, height: side }).collect::<Vec<_>>());
            bottom = top + side + if self.shared_axes && index + 1 < self.rows.len() { 12.0 } else { 44.0 };
        }
        let legend = self.place_legend(&frames, [width, bottom]);
        let height = legend.iter().map(|[_, y]| y + LINE / 2.0).fold(bottom, f64::max) + MARGIN / 2.0;
        Layout { size: [width, height], notes, panels, frames, legend }
    }

    /// The left end of each entry: in one line if all fit, else in columns.
    fn place_legend(&self, frames: &[Vec<Frame>], [width, bottom]: Pixel) -> Vec<Pixel> {
        let widths: Vec<f64> = self.legend.iter().map(|(_, name)| SYMBOL + NORMAL * font::width(name)).collect();
        let widest = widths.iter().copied().fold(SYMBOL, f64::max);
        let corner = self.rows.first().zip(frames.first()).and_then(|(row, frames)| frames.get(row.len()));
        if let Some(corner) = corner.filter(|_| self.shared_axes)
            && corner.left + 12.0 + widest <= width - MARGIN
            && LINE * widths.len() as f64 <= corner.height
        {
            return (0..widths.len()).map(|i| [corner.left + 12.0, corner.top + LINE * (i as f64 + 0.5)]).collect();
        }
        let column_widths = |rows: usize| widths.chunks(rows).map(|column| column.iter().copied().fold(0.0, f64::max));
        let total = |rows: usize| column_widths(rows).map(|width| width + SPACING).sum::<f64>() - SPACING;
        let rows = (1..widths.len()).find(|&rows| total(rows) <= width - 2.0 * MARGIN).unwrap_or(widths.len().max(1));
        let left = ((width - total(rows)) / 2.0).max(MARGIN);
        let place = |i: usize| {
            let before = column_widths(rows).take(i / rows).map(|width| width + SPACING).sum::<f64>();
            [left + before, bottom + 4.0 + LINE * ((i % rows) as f64 + 0.5)]
        };
        (0..widths.len()).map(place).collect()
    }

    fn draw(&self, layout: &Layout) -> Canvas {
        let mut canvas = Canvas::new(layout.size);
        let from_left = |canvas: &mut Canvas, text: &str, [x, y]: Pixel, size: f64| {
            canvas.text(text, [x, y], size, Anchor::Start, layout.size[0] - x - MARGIN / 2.0);
        };
        from_left(&mut canvas, &self.title, [MARGIN, MARGIN + TITLE / 2.0], TITLE);
        for (line, note) in layout.notes.iter().enumerate() {
            from_left(&mut canvas, note, [MARGIN, MARGIN + TITLE + 13.0 + NOTE_LINE * line as f64], NOTE);
        }
        for (row, frames) in layout.panels.iter().zip(&layout.frames) {
            row.iter().zip(frames).for_each(|(panel, &frame)| panel.draw(&mut canvas, frame));
        }
        for ((key, name), &[x, y]) in self.legend.iter().zip(&layout.legend) {
            draw_key(&mut canvas, *key, Frame { left: x, top: y - 6.0, width: SYMBOL - 8.0, height: 12.0 });
            from_left(&mut canvas, name, [x + SYMBOL, y], NORMAL);
        }
        canvas
    }
}

fn draw_key(canvas: &mut Canvas, key: Key, frame: Frame) {
    let across = [[0.0, 0.5], [1.0, 0.5]].map(|end| frame.pixel(end));
    match key {
        Key::Area(Area { fill, outline }) => {
            fill.into_iter().for_each(|(colour, opacity)| canvas.fill(&[frame.rim()], colour, opacity));
            outline.into_iter().for_each(|pen| canvas.stroke(&[&frame.rim()[..5]], pen));
        }
        Key::Line(pen) => canvas.stroke(&[across], pen),
        Key::Flow(pen) => {
            canvas.stroke(&[across], pen);
            canvas.arrowhead([across[0], frame.pixel([0.6, 0.5])], pen);
        }
        Key::Marker(marker) => canvas.marker(frame.pixel([0.5, 0.5]), marker),
    }
}

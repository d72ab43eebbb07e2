//! Lays panels out under a title and over a legend, and encodes the picture.

use super::PlotError;
use super::bands::Bands;
use super::canvas::{Canvas, Drawn, FRAME, Frame, NORMAL, Pixel, SMALL, UNITS, side_room};
use super::font;
use super::panel::Panel;
use super::raster::Raster;
use super::style::{Area, Marker, Pen, WHITE, number};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::path::Path;
use tiny_skia::Pixmap;

const MARGIN: f64 = 16.0;
const TITLE: f64 = 16.0;
const NOTE: f64 = 12.0;
const NOTE_LINE: f64 = 17.0;
const LINE: f64 = 21.0;
/// The width of a legend's symbol with the space after it, and the space between entries.
const SYMBOL: f64 = 36.0;
const SPACING: f64 = 22.0;
/// A PNG has two pixels for each of the SVG's, unless that would make a side longer than this.
const LONGEST_SIDE: f64 = 4000.0;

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
            _ => Err(PlotError(format!("{}: a picture's name must end in .svg or .png", path.display()))),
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
struct Layout {
    size: Pixel,
    notes: Vec<String>,
    frames: Vec<Vec<Frame>>,
    legend: Vec<Pixel>,
}

impl Figure {
    /// The bytes of the picture's file. The same figure always gives the same bytes.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>, PlotError> {
        let failed = |error: &dyn std::fmt::Display| PlotError(format!("can't draw the picture: {error}"));
        let layout = self.layout();
        let [width, height] = layout.size.map(f64::ceil);
        if format == Format::Png {
            let zoom = (LONGEST_SIDE / width.max(height)).min(2.0);
            let pixmap = Pixmap::new((zoom * width) as u32, (zoom * height) as u32);
            let mut pixmap = pixmap.ok_or_else(|| failed(&"it has no size"))?;
            let backend = Raster { pixmap: &mut pixmap, scale: (zoom / UNITS) as f32 };
            self.draw(Canvas(backend.into_drawing_area()), &layout).map_err(|error| failed(&error))?;
            return pixmap.encode_png().map_err(|error| failed(&error));
        }
        let (mut svg, units) = (String::new(), ((width * UNITS) as u32, (height * UNITS) as u32));
        let backend = SVGBackend::with_string(&mut svg, units);
        self.draw(Canvas(backend.into_drawing_area()), &layout).map_err(|error| failed(&error))?;
        // The view box stays in plotters' units, and the picture takes its size in pixels.
        let drawn = format!("width=\"{}\" height=\"{}\"", units.0, units.1);
        Ok(svg.replacen(&drawn, &format!("width=\"{width}\" height=\"{height}\" stroke-linejoin=\"round\""), 1).into())
    }

    fn layout(&self) -> Layout {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let side = match (columns, self.shared_axes) {
            (0..=1, _) => 520.0,
            (2, _) => 360.0,
            (3, true) => 250.0,
            (_, true) => 190.0,
            (_, false) => 320.0,
        };
        let in_column = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let mut lefts = Vec::new();
        let mut right = MARGIN;
        for column in 0..columns {
            let labels = in_column(column).map(|panel| side_room(&panel.axes[1])).fold(0.0, f64::max);
            let gap = if column == 0 { 0.0 } else { 22.0 };
            lefts.push(right + gap + if self.shared_axes && column > 0 { 0.0 } else { labels });
            right = lefts[column] + side + in_column(column).map(colour_bar_room).fold(0.0, f64::max);
        }
        let width = right + MARGIN + 6.0;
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
        Layout { size: [width, height], notes, frames, legend }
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

    fn draw<B: DrawingBackend>(&self, canvas: Canvas<B>, layout: &Layout) -> Drawn<B> {
        let [width, height] = layout.size;
        canvas.fill(&Frame { left: 0.0, top: 0.0, width: width + 1.0, height: height + 1.0 }.rim(), WHITE, 1.0)?;
        let from_left = |text: &str, [x, y]: Pixel, size: f64| {
            canvas.text(&font::fitted(text, (width - x - MARGIN / 2.0) / size), [x, y], size, HPos::Left)
        };
        from_left(&self.title, [MARGIN, MARGIN + TITLE / 2.0], TITLE)?;
        for (line, note) in layout.notes.iter().enumerate() {
            from_left(note, [MARGIN, MARGIN + TITLE + 13.0 + NOTE_LINE * line as f64], NOTE)?;
        }
        for (index, (row, frames)) in self.rows.iter().zip(&layout.frames).enumerate() {
            for (column, (panel, &frame)) in row.iter().zip(frames).enumerate() {
                let outermost = [index + 1 == self.rows.len(), column == 0];
                draw_panel(&canvas, panel, frame, outermost.map(|outermost| outermost || !self.shared_axes))?;
            }
        }
        for ((key, name), &[x, y]) in self.legend.iter().zip(&layout.legend) {
            draw_key(&canvas, *key, Frame { left: x, top: y - 6.0, width: SYMBOL - 8.0, height: 12.0 })?;
            from_left(name, [x + SYMBOL, y], NORMAL)?;
        }
        canvas.0.present()
    }
}

fn draw_panel<B: DrawingBackend>(canvas: &Canvas<B>, panel: &Panel, frame: Frame, labelled: [bool; 2]) -> Drawn<B> {
    panel.shapes.iter().try_for_each(|shape| canvas.shape(shape, frame))?;
    canvas.axes(&panel.axes, frame, labelled)?;
    if !panel.title.is_empty() {
        let [x, y] = frame.pixel([0.5, 1.0]);
        canvas.text(&font::fitted(&panel.title, frame.width / NORMAL), [x, y - 13.0], NORMAL, HPos::Center)?;
    }
    let Some(Bands { levels, colours }) = &panel.colour_bar else { return Ok(()) };
    let bar = Frame { left: frame.left + frame.width + 10.0, width: 12.0, ..frame };
    let height = |band: usize| band as f64 / colours.len() as f64;
    for (band, &colour) in colours.iter().enumerate() {
        canvas.fill(&Frame { height: bar.height * (1.0 - height(band)), ..bar }.rim(), colour, 1.0)?;
    }
    for (band, &level) in levels.iter().enumerate() {
        let [x, y] = bar.pixel([1.0, height(band + 1)]);
        canvas.line(&[[x, y], [x + 3.0, y]], FRAME)?;
        canvas.text(&number(level, 7), [x + 6.0, y], SMALL, HPos::Left)?;
    }
    canvas.line(&bar.rim(), FRAME)
}

fn colour_bar_room(panel: &Panel) -> f64 {
    let label = |&level: &f64| SMALL * font::width(&number(level, 7));
    panel.colour_bar.as_ref().map_or(0.0, |bands| 28.0 + bands.levels.iter().map(label).fold(0.0, f64::max))
}

fn draw_key<B: DrawingBackend>(canvas: &Canvas<B>, key: Key, frame: Frame) -> Drawn<B> {
    let across = [[0.0, 0.5], [1.0, 0.5]].map(|end| frame.pixel(end));
    match key {
        Key::Area(Area { fill, outline }) => {
            fill.map_or(Ok(()), |(colour, opacity)| canvas.fill(&frame.rim(), colour, opacity))?;
            outline.map_or(Ok(()), |pen| canvas.line(&frame.rim()[..5], pen))
        }
        Key::Line(pen) => canvas.line(&across, pen),
        Key::Flow(pen) => canvas.line(&across, pen).and(canvas.arrowhead([across[0], frame.pixel([0.6, 0.5])], pen)),
        Key::Marker(marker) => canvas.marker(frame.pixel([0.5, 0.5]), marker),
    }
}

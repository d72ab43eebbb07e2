//! One pair of axes, and the shapes on it.

use super::axis::Axis;
use super::bands::Bands;
use super::error::PlotError;
use super::field::{Field, Point};
use super::flow::streamlines;
use super::style::{Area, Colour, Marker, Pen};

/// Shapes lie within the panel's unit square.
#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// A closed rim, then its holes, which run the other way round.
    Fill(Vec<Vec<Point>>, Colour, f64),
    Lines(Vec<Vec<Point>>, Pen),
    /// An arrowhead at the second point, pointing away from the first.
    Arrow([Point; 2], Pen),
    Mark(Point, Marker),
}

/// A picture over two axes. Each method draws over what is there.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(super) title: String,
    pub(super) axes: [Axis; 2],
    pub(super) shapes: Vec<Shape>,
    pub(super) colour_bar: Option<Bands>,
    /// The first thing that could not be drawn.
    flaw: Option<PlotError>,
}

impl Panel {
    /// An empty panel. `title` may be empty.
    pub fn new(title: impl Into<String>, axes: &[Axis; 2]) -> Self {
        Self { title: title.into(), axes: axes.clone(), shapes: Vec::new(), colour_bar: None, flaw: None }
    }

    /// A panel for which its figure is refused.
    pub(crate) fn flawed(flaw: PlotError) -> Self {
        let axis = Axis { label: String::new(), range: [0.0, 1.0] };
        Self { flaw: Some(flaw), ..Self::new("", &[axis.clone(), axis]) }
    }

    pub(super) fn check(&self) -> Result<(), PlotError> {
        self.flaw.clone().map_or_else(|| self.axes.iter().try_for_each(Axis::check), Err)
    }

    /// Notes a flaw in `field`, and tells whether there is any reason left to draw.
    fn takes(&mut self, field: &Field) -> bool {
        self.flaw = self.flaw.take().or_else(|| field.flaw.clone());
        self.flaw.is_none()
    }

    /// Filled contours with a colour bar. Where `field` is undefined nothing is drawn.
    pub fn contours(&mut self, field: &Field, bands: &Bands) {
        if !self.takes(field) {
            return;
        }
        // Each band is painted over the ones below it, so that no seam shows between them.
        for (&level, &colour) in [f64::NEG_INFINITY].iter().chain(&bands.levels).zip(&bands.colours) {
            self.shapes.extend(field.at_least(level).into_iter().map(|rings| Shape::Fill(rings, colour, 1.0)));
        }
        self.colour_bar = Some(bands.clone());
    }

    /// The set where `field <= level`. Returns whether any of it is in the panel.
    pub fn sublevel_set(&mut self, field: &Field, level: f64, area: Area) -> bool {
        let pieces = if self.takes(field) { field.map(|value| -value).at_least(-level) } else { Vec::new() };
        self.region(&pieces, area);
        !pieces.is_empty()
    }

    pub(super) fn region(&mut self, pieces: &[Vec<Vec<Point>>], area: Area) {
        if let Some((colour, opacity)) = area.fill {
            self.shapes.extend(pieces.iter().map(|rings| Shape::Fill(rings.clone(), colour, opacity)));
        }
        if let Some(pen) = area.outline {
            self.shapes.extend(pieces.iter().map(|rings| Shape::Lines(rings.clone(), pen)));
        }
    }

    /// Streamlines with arrowheads, from the rates of the horizontal and the vertical state.
    pub fn flow(&mut self, rates: [&Field; 2], pen: Pen) {
        if !rates.iter().all(|field| self.takes(field)) {
            return;
        }
        for line in streamlines(rates, self.axes.each_ref().map(|axis| 1.0 / axis.span())) {
            let middle = line.len() / 2;
            self.shapes.push(Shape::Arrow([line[middle - 2], line[middle + 2]], pen));
            self.shapes.push(Shape::Lines(vec![line], pen));
        }
    }

    /// A line through `points`, in the axes' units. It breaks at a NaN and ends at the panel's edges.
    pub fn curve(&mut self, points: impl IntoIterator<Item = [f64; 2]>, pen: Pen) {
        let points: Vec<Point> = points.into_iter().map(|point| self.place(point)).collect();
        let mut lines: Vec<Vec<Point>> = Vec::new();
        let segments = points.array_windows().filter(|[from, to]| from != to);
        for [from, to] in segments.filter_map(|&segment| clipped(segment)) {
            match lines.last_mut() {
                Some(line) if line.last() == Some(&from) => line.push(to),
                _ => lines.push(vec![from, to]),
            }
        }
        self.shapes.extend((!lines.is_empty()).then_some(Shape::Lines(lines, pen)));
    }

    /// A rectangle between two corners, in the axes' units.
    pub fn rectangle(&mut self, corners: [[f64; 2]; 2], area: Area) {
        let [[left, bottom], [right, top]] = corners.map(|corner| self.place(corner).map(|x| x.clamp(0.0, 1.0)));
        let rim = vec![[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]];
        if !rim.as_flattened().iter().any(|x| x.is_nan()) {
            self.region(&[vec![rim]], area);
        }
    }

    /// A mark at `point`, in the axes' units. One beyond an edge sits on that edge.
    pub fn mark(&mut self, point: [f64; 2], marker: Marker) {
        if !point.iter().any(|x| x.is_nan()) {
            self.shapes.push(Shape::Mark(self.place(point).map(|x| x.clamp(0.0, 1.0)), marker));
        }
    }

    fn place(&self, point: [f64; 2]) -> Point {
        [0, 1].map(|i| self.axes[i].fraction(point[i]))
    }
}

/// The part of a segment within the unit square.
fn clipped([from, to]: [Point; 2]) -> Option<[Point; 2]> {
    if !from.iter().chain(&to).all(|x| x.is_finite()) {
        return None;
    }
    let (mut enters, mut leaves) = (0f64, 1f64);
    for (start, end) in from.into_iter().zip(to) {
        if start == end && !(0.0..=1.0).contains(&start) {
            return None;
        } else if start != end {
            let [a, b] = [0.0, 1.0].map(|edge| (edge - start) / (end - start));
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
    }
    let at = |t: f64| [0, 1].map(|i| ((1.0 - t) * from[i] + t * to[i]).clamp(0.0, 1.0));
    (enters <= leaves).then(|| [at(enters), at(leaves)])
}

//! Draws shapes, text and axes with plotters, on any of its back ends.

use super::field::{Axis, Point};
use super::font;
use super::panel::Shape;
use super::raster::polyline;
use super::style::{Colour, INK, Marker, Pen, WHITE, number};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use tiny_skia::{PathSegment, StrokeDash};

/// plotters takes whole coordinates, so it draws in tenths of a pixel.
pub(super) const UNITS: f64 = 10.0;
/// The sizes of tick labels and of other text, in pixels.
pub(super) const SMALL: f64 = 11.0;
pub(super) const NORMAL: f64 = 13.0;
pub(super) const FRAME: Pen = Pen::solid(INK, 0.8);
const TICK: f64 = 3.5;

pub(super) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
/// Pixels from the picture's upper left corner.
pub(super) type Pixel = [f64; 2];

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Frame {
    pub fn pixel(self, [x, y]: Point) -> Pixel {
        [self.left + x * self.width, self.top + (1.0 - y) * self.height]
    }

    pub fn rim(self) -> Vec<Pixel> {
        [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0], [1.0, 0.0]].map(|at| self.pixel(at)).into()
    }
}

pub(super) struct Canvas<B: DrawingBackend>(pub DrawingArea<B, Shift>);

impl<B: DrawingBackend> Canvas<B> {
    pub fn fill(&self, rim: &[Pixel], colour: Colour, opacity: f64) -> Drawn<B> {
        self.0.draw(&Polygon::new(coordinates(rim), rgb(colour).mix(opacity)))
    }

    pub fn line(&self, points: &[Pixel], pen: Pen) -> Drawn<B> {
        let style = rgb(pen.colour).mix(pen.opacity).stroke_width(units(pen.width) as u32);
        dashes(coordinates(points), pen).into_iter().try_for_each(|dash| self.0.draw(&PathElement::new(dash, style)))
    }

    /// Text centred vertically on `at`.
    pub fn text(&self, text: &str, at: Pixel, size: f64, anchor: HPos) -> Drawn<B> {
        self.0.draw_text(text, &lettering(size).pos(Pos::new(anchor, VPos::Center)), coordinate(at))
    }

    pub fn upright_text(&self, text: &str, at: Pixel, size: f64) -> Drawn<B> {
        let style = lettering(size).transform(FontTransform::Rotate270).pos(Pos::new(HPos::Center, VPos::Center));
        self.0.draw_text(text, &style, coordinate(at))
    }

    pub fn shape(&self, shape: &Shape, frame: Frame) -> Drawn<B> {
        let pixels = |points: &[Point]| thinned(points.iter().map(|&point| frame.pixel(point)).collect());
        match shape {
            Shape::Fill(rings, colour, opacity) => {
                // One polygon takes its holes along bridges of no width, out from its first point and back.
                let bridged = rings.iter().flat_map(|ring| pixels(ring).into_iter().chain([frame.pixel(rings[0][0])]));
                self.fill(&bridged.collect::<Vec<_>>(), *colour, *opacity)
            }
            Shape::Line(points, pen) => self.line(&pixels(points), *pen),
            Shape::Arrow(ends, pen) => self.arrowhead(ends.map(|end| frame.pixel(end)), *pen),
            Shape::Mark(point, marker) => self.marker(frame.pixel(*point), *marker),
        }
    }

    pub fn arrowhead(&self, [tail, tip]: [Pixel; 2], pen: Pen) -> Drawn<B> {
        let (sine, cosine) = (tip[1] - tail[1]).atan2(tip[0] - tail[0]).sin_cos();
        let corner = |[x, y]: [f64; 2]| [tip[0] + x * cosine - y * sine, tip[1] + x * sine + y * cosine];
        self.fill(&[[1.0, 0.0], [-5.5, 2.4], [-4.2, 0.0], [-5.5, -2.4]].map(corner), pen.colour, pen.opacity)
    }

    /// A white edge sets each marker off from any background.
    pub fn marker(&self, [x, y]: Pixel, marker: Marker) -> Drawn<B> {
        let (Marker::Dot(colour) | Marker::Square(colour) | Marker::Cross(colour)) = marker;
        for (colour, extra) in [(WHITE, 1.2), (colour, 0.0)] {
            let polygon = |sides: u32, radius: f64| {
                let angles = (0..sides).map(|k| std::f64::consts::TAU * (f64::from(k) + 0.5) / f64::from(sides));
                angles.map(|angle| [x + radius * angle.cos(), y + radius * angle.sin()]).collect::<Vec<_>>()
            };
            match marker {
                Marker::Dot(_) => self.fill(&polygon(24, 3.2 + extra), colour, 1.0)?,
                Marker::Square(_) => self.fill(&polygon(4, 4.6 + 1.4 * extra), colour, 1.0)?,
                Marker::Cross(_) => {
                    let (ends, pen) = (polygon(4, 7.0 + extra), Pen::solid(colour, 2.6 + 2.0 * extra));
                    self.line(&[ends[0], ends[2]], pen)?;
                    self.line(&[ends[1], ends[3]], pen)?;
                }
            }
        }
        Ok(())
    }

    /// The frame, with ticks on its bottom and left sides and, where `labelled`, their numbers and names.
    pub fn axes(&self, axes: &[Axis; 2], frame: Frame, labelled: [bool; 2]) -> Drawn<B> {
        let room = units(4.0 * TICK);
        let origin = (units(frame.left) - room, units(frame.top));
        let area = self.0.clone().shrink(origin, (units(frame.width) + room, units(frame.height) + room));
        // plotters finds no ticks in a tiny span, so it gets each axis in units of the span's decade.
        let decades = axes.each_ref().map(|axis| 10f64.powf(axis.span().log10().floor()));
        let [x, y] = [0, 1].map(|i| axes[i].range[0] / decades[i]..axes[i].range[1] / decades[i]);
        let mut chart = ChartBuilder::on(&area);
        let mut chart = chart.x_label_area_size(room).y_label_area_size(room).build_cartesian_2d(x, y)?;
        let label = |i: usize| {
            move |value: &f64| if labelled[i] { tick_label(value * decades[i], &axes[i]) } else { " ".into() }
        };
        let ticks = |length: f64, label: f64| (1.0 + length / (label + 14.0).max(36.0)).min(10.0) as usize;
        let [x_label, y_label] = [label(0), label(1)];
        chart
            .configure_mesh()
            .disable_mesh()
            .axis_style(rgb(FRAME.colour).stroke_width(units(FRAME.width) as u32))
            .set_all_tick_mark_size(units(TICK))
            .label_style(lettering(SMALL))
            .x_labels(ticks(frame.width, widest_tick(&axes[0])))
            .y_labels(ticks(frame.height, SMALL))
            .x_label_formatter(&x_label)
            .y_label_formatter(&y_label)
            .draw()?;
        self.line(&frame.rim(), FRAME)?;
        if labelled[0] {
            let [x, y] = frame.pixel([0.5, 0.0]);
            self.text(&font::fitted(&axes[0].label, frame.width / NORMAL), [x, y + 30.0], NORMAL, HPos::Center)?;
        }
        if labelled[1] {
            let [x, y] = frame.pixel([0.0, 0.5]);
            let at = [x - side_room(&axes[1]) + 8.0, y];
            self.upright_text(&font::fitted(&axes[1].label, frame.height / NORMAL), at, NORMAL)?;
        }
        Ok(())
    }
}

/// The width that a vertical axis takes with its numbers and its name.
pub(super) fn side_room(axis: &Axis) -> f64 {
    widest_tick(axis).max(20.0) + 2.0 * TICK + 22.0
}

/// Ticks are multiples of a power of ten that is at most about a tenth of the span.
fn widest_tick(axis: &Axis) -> f64 {
    let step = 10f64.powf((axis.span() / 3.0).log10().floor());
    let ticks = axis.range.into_iter().flat_map(|end| [-1.0, 0.0, 1.0].map(|k| ((end / step).round() + k) * step));
    ticks.map(|tick| SMALL * font::width(&tick_label(tick, axis))).fold(0.0, f64::max)
}

/// plotters adds up its steps, so a tick at zero may be a rounding error away from it.
fn tick_label(value: f64, axis: &Axis) -> String {
    number(if value.abs() < 1e-9 * axis.span() { 0.0 } else { value }, 9)
}

fn lettering(size: f64) -> TextStyle<'static> {
    (font::FAMILY, size * UNITS * font::LINE_HEIGHT).into_font().color(&rgb(INK))
}

fn rgb([red, green, blue]: Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS).round() as i32
}

fn coordinate([x, y]: Pixel) -> (i32, i32) {
    (units(x), units(y))
}

fn coordinates(points: &[Pixel]) -> Vec<(i32, i32)> {
    points.iter().copied().map(coordinate).collect()
}

/// Leaves out the points that lie on a straight line between their neighbours, to within a twentieth of a pixel.
fn thinned(points: Vec<Pixel>) -> Vec<Pixel> {
    const LONGEST_RUN: usize = 32;
    let strays = |[from, to]: [Pixel; 2], point: &Pixel| {
        let (chord, offset) = ([to[0] - from[0], to[1] - from[1]], [point[0] - from[0], point[1] - from[1]]);
        let along = (chord[0] * offset[0] + chord[1] * offset[1]) / (chord[0].powi(2) + chord[1].powi(2)).max(1e-12);
        let along = along.clamp(0.0, 1.0);
        (offset[0] - along * chord[0]).hypot(offset[1] - along * chord[1]) > 0.05
    };
    let (mut kept, mut anchor) = (Vec::from_iter(points.first().copied()), 0);
    for end in 2..points.len() {
        let ends = [points[anchor], points[end]];
        if end - anchor > LONGEST_RUN || points[anchor + 1..end].iter().any(|point| strays(ends, point)) {
            anchor = end - 1;
            kept.push(points[anchor]);
        }
    }
    kept.extend(points.last());
    kept
}

fn dashes(points: Vec<(i32, i32)>, pen: Pen) -> Vec<Vec<(i32, i32)>> {
    let pattern = StrokeDash::new(pen.dashes.iter().map(|length| length * UNITS as f32).collect(), 0.0);
    let Some(dashed) = pattern.and_then(|pattern| polyline(points.iter().copied())?.dash(&pattern, 1.0)) else {
        return vec![points];
    };
    let mut dashes: Vec<Vec<(i32, i32)>> = Vec::new();
    for segment in dashed.segments() {
        match (segment, dashes.last_mut()) {
            (PathSegment::MoveTo(to), _) => dashes.push(vec![(to.x.round() as i32, to.y.round() as i32)]),
            (PathSegment::LineTo(to), Some(dash)) => dash.push((to.x.round() as i32, to.y.round() as i32)),
            _ => {}
        }
    }
    dashes
}

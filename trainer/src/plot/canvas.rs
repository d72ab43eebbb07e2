//! Draws shapes and text as SVG.

use super::field::Point;
use super::font;
use super::panel::Shape;
use super::style::{Colour, INK, Marker, Pen, WHITE};
use svg::node::element::{Path, Text};
use svg::{Document, Node};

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

/// Which part of a text lies at its position, and which way it reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle of a text that reads upward.
    Upward,
}

pub(super) struct Canvas(Document);

impl Canvas {
    /// A white sheet.
    pub fn new(size: Pixel) -> Self {
        let [width, height] = size.map(f64::ceil);
        let sheet = Document::new().set("width", width).set("height", height).set("viewBox", (0, 0, width, height));
        let styled = sheet.set("font-family", font::FAMILY).set("fill", hex(INK)).set("stroke-linejoin", "round");
        let mut canvas = Self(styled);
        canvas.fill(&[Frame { left: 0.0, top: 0.0, width, height }.rim()], WHITE, 1.0);
        canvas
    }

    pub fn into_svg(self) -> String {
        self.0.to_string() + "\n"
    }

    /// Holes run the other way round from the rim that holds them.
    pub fn fill(&mut self, rings: &[impl AsRef<[Pixel]>], colour: Colour, opacity: f64) {
        let mut path = path(rings).set("fill", hex(colour));
        if opacity < 1.0 {
            path.assign("fill-opacity", opacity.max(0.0));
        }
        self.0.append(path);
    }

    pub fn stroke(&mut self, lines: &[impl AsRef<[Pixel]>], pen: Pen) {
        let length = |pixels: f64| if pixels >= Pen::FINEST { pixels.min(Pen::BROADEST) } else { Pen::FINEST } as f32;
        let mut path = path(lines).set("fill", "none").set("stroke", hex(pen.colour));
        path.assign("stroke-width", length(pen.width));
        if pen.opacity < 1.0 {
            path.assign("stroke-opacity", pen.opacity.max(0.0));
        }
        if !pen.dashes.is_empty() {
            path.assign("stroke-dasharray", pen.dashes.iter().map(|&dash| length(dash.into())).collect::<Vec<_>>());
        }
        self.0.append(path);
    }

    /// Text centred vertically on `at`, and cut to `room` pixels.
    pub fn text(&mut self, text: &str, at: Pixel, size: f64, anchor: Anchor, room: f64) {
        // Not every viewer can centre text, so the baseline goes down by half the height of a digit.
        let [x, y, baseline] = [at[0], at[1], at[1] + 0.36 * size].map(rounded);
        let mut text = Text::new(font::fitted(text, room / size)).set("x", x).set("y", baseline).set("font-size", size);
        match anchor {
            Anchor::Start => {}
            Anchor::Middle | Anchor::Upward => text.assign("text-anchor", "middle"),
            Anchor::End => text.assign("text-anchor", "end"),
        }
        if anchor == Anchor::Upward {
            text.assign("transform", format!("rotate(-90 {x} {y})"));
        }
        self.0.append(text);
    }

    pub fn shape(&mut self, shape: &Shape, frame: Frame) {
        let pixels = |lines: &[Vec<Point>]| -> Vec<_> {
            lines.iter().map(|line| thinned(line.iter().map(|&point| frame.pixel(point)).collect())).collect()
        };
        match shape {
            Shape::Fill(rings, colour, opacity) => self.fill(&pixels(rings), *colour, *opacity),
            Shape::Lines(lines, pen) => self.stroke(&pixels(lines), *pen),
            Shape::Arrow(ends, pen) => self.arrowhead(ends.map(|end| frame.pixel(end)), *pen),
            Shape::Mark(point, marker) => self.marker(frame.pixel(*point), *marker),
        }
    }

    pub fn arrowhead(&mut self, [tail, tip]: [Pixel; 2], pen: Pen) {
        let (sine, cosine) = (tip[1] - tail[1]).atan2(tip[0] - tail[0]).sin_cos();
        let corner = |[x, y]: [f64; 2]| [tip[0] + x * cosine - y * sine, tip[1] + x * sine + y * cosine];
        self.fill(&[[[1.0, 0.0], [-5.5, 2.4], [-4.2, 0.0], [-5.5, -2.4]].map(corner)], pen.colour, pen.opacity);
    }

    /// A white edge sets each marker off from any background.
    pub fn marker(&mut self, [x, y]: Pixel, marker: Marker) {
        let (Marker::Dot(colour) | Marker::Square(colour) | Marker::Cross(colour)) = marker;
        let polygon = |sides: u32, radius: f64| {
            let angles = (0..sides).map(|k| std::f64::consts::TAU * (f64::from(k) + 0.5) / f64::from(sides));
            angles.map(|angle| [x + radius * angle.cos(), y + radius * angle.sin()]).collect::<Vec<_>>()
        };
        for (colour, extra) in [(WHITE, 1.2), (colour, 0.0)] {
            match marker {
                Marker::Dot(_) => self.fill(&[polygon(24, 3.2 + extra)], colour, 1.0),
                Marker::Square(_) => self.fill(&[polygon(4, 4.6 + 1.4 * extra)], colour, 1.0),
                Marker::Cross(_) => {
                    let ends = polygon(4, 7.0 + extra);
                    self.stroke(&[[ends[0], ends[2]], [ends[1], ends[3]]], Pen::solid(colour, 2.6 + 2.0 * extra));
                }
            }
        }
    }
}

fn path(lines: &[impl AsRef<[Pixel]>]) -> Path {
    let (mut data, mut digits) = (String::new(), zmij::Buffer::new());
    for line in lines {
        // The pairs after a move's first are lines.
        for (index, &coordinate) in line.as_ref().as_flattened().iter().enumerate() {
            data.extend([if index == 0 { "M" } else { " " }, digits.format(rounded(coordinate))]);
        }
    }
    Path::new().set("d", data)
}

fn rounded(pixels: f64) -> f64 {
    (10.0 * pixels).round() / 10.0
}

fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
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

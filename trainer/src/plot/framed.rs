//! A panel with what surrounds it: its frame, ticks, names and colour bar.

use super::axis::Tick;
use super::bands::Bands;
use super::canvas::{Anchor, Canvas, Frame};
use super::font;
use super::panel::Panel;
use super::style::{INK, Pen, number};

/// The sizes of tick labels and of other text, in pixels.
const SMALL: f64 = 11.0;
pub(super) const NORMAL: f64 = 13.0;
const FRAME: Pen = Pen::solid(INK, 0.8);
/// A tick's length, and its label's distance from the frame.
const TICK: f64 = 3.5;
const LABEL: f64 = 7.0;
/// A colour bar's left and right sides, from the frame.
const BAR: [f64; 2] = [10.0, 22.0];

pub(super) struct Framed<'a> {
    panel: &'a Panel,
    side: f64,
    ticks: [Vec<Tick>; 2],
    /// Whether the horizontal and the vertical axis show their numbers and names.
    labelled: [bool; 2],
}

impl<'a> Framed<'a> {
    /// For a square of `side` pixels.
    pub fn new(panel: &'a Panel, side: f64, labelled: [bool; 2]) -> Self {
        const CLOSEST: f64 = 30.0;
        let [x, y] = &panel.axes;
        let ticks = [x.ticks(side, |label| (small_width(label) + 14.0).max(CLOSEST)), y.ticks(side, |_| CLOSEST)];
        Self { panel, side, ticks, labelled }
    }

    /// How far anything reaches beyond the frame's left and right sides.
    pub fn margins(&self) -> [f64; 2] {
        let mut margins = [if self.labelled[1] { self.name_offset() + NORMAL / 2.0 } else { TICK }, 0.0];
        if let Some(bands) = &self.panel.colour_bar {
            margins[1] = BAR[1] + LABEL + level_labels(bands).map(|label| small_width(&label)).fold(0.0, f64::max);
        }
        for tick in self.ticks[0].iter().filter(|_| self.labelled[0]) {
            for (margin, inset) in margins.iter_mut().zip([tick.fraction, 1.0 - tick.fraction]) {
                *margin = margin.max(small_width(&tick.label) / 2.0 - inset * self.side);
            }
        }
        margins
    }

    /// From the frame to the middle of the vertical axis's name.
    fn name_offset(&self) -> f64 {
        LABEL + self.ticks[1].iter().map(|tick| small_width(&tick.label)).fold(20.0, f64::max) + NORMAL
    }

    pub fn draw(&self, canvas: &mut Canvas, frame: Frame) {
        self.panel.shapes.iter().for_each(|shape| canvas.shape(shape, frame));
        self.draw_axes(canvas, frame);
        if !self.panel.title.is_empty() {
            let [x, y] = frame.pixel([0.5, 1.0]);
            canvas.text(&self.panel.title, [x, y - NORMAL], NORMAL, Anchor::Middle, self.side);
        }
        if let Some(bands) = &self.panel.colour_bar {
            let bar = Frame { left: frame.left + frame.width + BAR[0], width: BAR[1] - BAR[0], ..frame };
            draw_colour_bar(canvas, bands, bar);
        }
    }

    fn draw_axes(&self, canvas: &mut Canvas, frame: Frame) {
        let mut lines = vec![frame.rim()];
        for tick in &self.ticks[0] {
            let [x, y] = frame.pixel([tick.fraction, 0.0]);
            lines.push(vec![[x, y], [x, y + TICK]]);
            if self.labelled[0] {
                canvas.text(&tick.label, [x, y + LABEL + SMALL / 2.0], SMALL, Anchor::Middle, f64::INFINITY);
            }
        }
        for tick in &self.ticks[1] {
            let [x, y] = frame.pixel([0.0, tick.fraction]);
            lines.push(vec![[x, y], [x - TICK, y]]);
            if self.labelled[1] {
                canvas.text(&tick.label, [x - LABEL, y], SMALL, Anchor::End, f64::INFINITY);
            }
        }
        canvas.stroke(&lines, FRAME);
        let [across, upward] = &self.panel.axes;
        if self.labelled[0] {
            let [x, y] = frame.pixel([0.5, 0.0]);
            canvas.text(&across.label, [x, y + 30.0], NORMAL, Anchor::Middle, self.side);
        }
        if self.labelled[1] {
            let [x, y] = frame.pixel([0.0, 0.5]);
            canvas.text(&upward.label, [x - self.name_offset(), y], NORMAL, Anchor::Upward, self.side);
        }
    }
}

fn draw_colour_bar(canvas: &mut Canvas, bands: &Bands, bar: Frame) {
    let height = |band: usize| band as f64 / bands.colours.len() as f64;
    for (band, &colour) in bands.colours.iter().enumerate() {
        canvas.fill(&[Frame { height: bar.height * (1.0 - height(band)), ..bar }.rim()], colour, 1.0);
    }
    let mut lines = vec![bar.rim()];
    for (band, label) in level_labels(bands).enumerate() {
        let [x, y] = bar.pixel([1.0, height(band + 1)]);
        lines.push(vec![[x, y], [x + TICK, y]]);
        canvas.text(&label, [x + LABEL, y], SMALL, Anchor::Start, f64::INFINITY);
    }
    canvas.stroke(&lines, FRAME);
}

fn level_labels(bands: &Bands) -> impl Iterator<Item = String> {
    bands.levels.iter().map(|&level| number(level, 7))
}

fn small_width(text: &str) -> f64 {
    SMALL * font::width(text)
}

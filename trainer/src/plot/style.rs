//! Colours, pens and the spelling of numbers.

/// Red, green and blue.
pub type Colour = [u8; 3];

/// Text and frames.
pub const INK: Colour = [0x1a, 0x1a, 0x1a];
/// The background.
pub const WHITE: Colour = [0xff, 0xff, 0xff];
/// What recedes, such as the flow.
pub const GREY: Colour = [0x78, 0x78, 0x78];
// The rest are Okabe and Ito's, which stay distinct under the common kinds of colour blindness.
/// Okabe and Ito's blue.
pub const BLUE: Colour = [0x00, 0x72, 0xb2];
/// Okabe and Ito's orange.
pub const ORANGE: Colour = [0xe6, 0x9f, 0x00];
/// Okabe and Ito's bluish green.
pub const GREEN: Colour = [0x00, 0x9e, 0x73];
/// Okabe and Ito's reddish purple.
pub const PURPLE: Colour = [0xcc, 0x79, 0xa7];
/// Okabe and Ito's sky blue.
pub const SKY: Colour = [0x56, 0xb4, 0xe9];
/// Okabe and Ito's vermilion.
pub const VERMILION: Colour = [0xd5, 0x5e, 0x00];

/// How a line is drawn. Lengths are in pixels of the SVG, and are held between 0.1 and 100.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    /// Its colour.
    pub colour: Colour,
    /// From 0 to 1.
    pub opacity: f64,
    /// Its width.
    pub width: f64,
    /// The lengths of dashes and gaps in turn; none for a solid line.
    pub dashes: &'static [f32],
}

impl Pen {
    pub(super) const FINEST: f64 = 0.1;
    pub(super) const BROADEST: f64 = 100.0;

    /// An opaque line without dashes.
    pub const fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, opacity: 1.0, width, dashes: &[] }
    }
}

/// How a set is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    /// The colour and opacity of its interior.
    pub fill: Option<(Colour, f64)>,
    /// Its rim.
    pub outline: Option<Pen>,
}

/// A mark at one state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    /// A disc.
    Dot(Colour),
    /// A square.
    Square(Colour),
    /// A diagonal cross.
    Cross(Colour),
}

/// The pen for one of several overlaid sets. Each has its own dashes, so hue never has to tell them apart alone.
pub fn overlay_pen(index: usize) -> Pen {
    const COLOURS: [Colour; 5] = [BLUE, ORANGE, GREEN, PURPLE, SKY];
    const DASHES: [&[f32]; 4] = [&[], &[9.0, 3.0], &[8.0, 2.5, 2.0, 2.5], &[2.5, 2.0]];
    Pen { dashes: DASHES[index % DASHES.len()], ..Pen::solid(COLOURS[index % COLOURS.len()], 2.0) }
}

/// `value` to `digits` (from 1 to 17) significant digits, without trailing zeros, and with a true minus sign.
pub fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits.clamp(1, 17) - 1).parse().unwrap_or(value);
    let text = match rounded.abs() {
        0.0 => "0".into(),
        1e-4..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    };
    text.replace('-', "−")
}

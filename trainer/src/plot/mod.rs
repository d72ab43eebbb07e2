//! Pictures as SVG and PNG, with no system library.
//!
//! A [`Slice`] of the state space gives [`Field`]s, a [`Panel`] draws them, and a [`Figure`] holds panels:
//!
//! ```
//! use roacert::plot::{Bands, Figure, Format, Panel, Pen, Slice, style};
//!
//! let (_, text) = roacert::EXAMPLES.iter().find(|(name, _)| *name == "pendulum").unwrap();
//! let slice = Slice::new(&roacert::SystemFile::parse(text)?.system, [0, 1], &[0.0, 0.0]);
//! let energy = slice.field(100, |x| x[1] * x[1] / 2.0 - x[0].cos());
//! let rates = [slice.field(50, |x| x[1]), slice.field(50, |x| -x[0].sin())];
//!
//! let mut panel = Panel::new("energy", &slice.axes);
//! panel.contours(&energy, &Bands::sequential(energy.quantile(0.0), energy.quantile(0.95)));
//! panel.flow(rates.each_ref(), Pen::solid(style::WHITE, 0.7));
//! let figure = Figure { title: "A free pendulum".into(), rows: vec![vec![panel]], ..Figure::default() };
//! assert!(figure.encode(Format::Svg)?.starts_with(b"<svg"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Drawing never fails. A panel remembers an unusable axis or field, and [`Figure::encode`] returns that error.

mod axis;
mod bands;
mod canvas;
mod certificates;
mod coverage;
mod error;
mod field;
mod figure;
mod flow;
mod font;
mod framed;
mod panel;
mod png;
mod scene;
pub mod style;
mod subject;
mod trajectory;

pub use axis::Axis;
pub use bands::Bands;
pub use certificates::{PlotOptions, certificate_figure};
pub use error::PlotError;
pub use field::{Field, Slice};
pub use figure::{Figure, Format, Key};
pub use panel::Panel;
pub use style::{Area, Marker, Pen};
pub use subject::centre;
pub use trajectory::Trajectory;

//! How finely the runtime cuts a box. A steep network's bounds are loose on a whole one, and any choice is sound.

use crate::simulate::Survey;
use roacert_runtime::format::MAX_BOX_HALVINGS;
use roacert_verifier::certificate::Certificate;

/// Of the boxes inside a planar set, with radii of this share of the ranges, this share should be accepted.
const RADIUS: f32 = 0.01;
const ACCEPTED: f64 = 0.93;
const BOXES: usize = 4000;

/// Takes the fewest pieces that accept enough. With more states they would be too many.
pub fn choose_pieces(certificate: &mut Certificate, survey: &Survey) {
    let &[across, up] = &certificate.inner_ranges[..] else { return };
    let radii = [across, up].map(|[low, high]| RADIUS * (high - low));
    while certificate.box_halvings < MAX_BOX_HALVINGS {
        let bytes = certificate.to_bytes();
        let Ok(runtime) = roacert_runtime::Certificate::load(&bytes) else { return };
        let is_inside = |&[x, y]: &[f32; 2]| {
            let mut corners =
                [-1.0, 1.0].into_iter().flat_map(|a| [-1.0, 1.0].map(|b| [x + a * radii[0], y + b * radii[1]]));
            corners.all(|corner| runtime.check(&corner).margin().is_some())
        };
        let inside: Vec<_> =
            survey.basin().map(|state| [state[0] as f32, state[1] as f32]).filter(is_inside).take(BOXES).collect();
        let accepted = inside.iter().filter(|centre| runtime.check_box(*centre, &radii).margin().is_some());
        if accepted.count() as f64 >= ACCEPTED * inside.len() as f64 {
            return;
        }
        certificate.box_halvings += 1;
    }
}

//! Reads a certificate of any format version. V and its levels come through the runtime's own decoder.

use super::{Certificate, Claim, Core, Evidence, Grounds, Lemma, Rule, StoredRule};
use crate::network::{Head, Network};
use crate::system::System;
use roacert_model::InvalidSystem;
use roacert_model::encoding::encoded;
use roacert_runtime::LoadError;
use roacert_runtime::format::{self, Device, EVIDENCE, Floats, Frame, LEMMAS, Label, List, PROBES, RULE, version_1};

/// The stored period is the f32 nearest to an f64 that another machine may compute a little differently.
const PERIOD_TOLERANCE: f64 = f32::EPSILON as f64;

/// Why bytes hold no whole certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The runtime refuses them.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// They are an export for firmware, which the runtime loads but nothing can prove.
    #[error("this is an export for firmware, which leaves out the evidence")]
    NoEvidence,
    /// They have a section with this tag, which this release can't vouch for.
    #[error("the certificate has a section of the unknown kind {0}: it needs a newer roacert")]
    UnknownSection(u8),
    /// The model is not a well-formed system.
    #[error("the certificate is malformed: {0}")]
    Model(#[from] InvalidSystem),
    /// The device's fingerprint, names, units or timing are not the model's.
    #[error("the certificate is malformed: what it tells the device is not of the system that it holds")]
    Mislabelled,
    /// The evidence does not decode, is not finite, or does not fit the claim.
    #[error("the certificate is malformed: its evidence is inconsistent or non-finite")]
    Evidence,
}

impl Certificate {
    /// Decodes the certificate at the start of `bytes`, which the runtime must accept too.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ReadError> {
        let loaded = roacert_runtime::Certificate::load(bytes)?;
        let (device, frame) = (loaded.device(), Frame::open(bytes)?);
        let evidence = evidence(frame)?;
        let section =
            |wanted| frame.sections().find(|&(tag, _)| frame.version > 1 && tag == wanted).map(|(_, bytes)| bytes);
        let system = system(&loaded)?.ok_or(ReadError::NoEvidence)?;
        Ok(Self {
            method: evidence.method.into(),
            network: Network::of(&loaded),
            inner_ranges: loaded.state_ranges().collect(),
            c_max: device.c_max,
            ceiling: Some(evidence.ceiling).filter(|ceiling| ceiling.is_finite()).ok_or(ReadError::Evidence)?,
            error_bound: device.error_bound,
            claim: claim(evidence.grounds, device, &system).ok_or(ReadError::Evidence)?,
            box_halvings: device.box_halvings,
            rule: section(RULE).map(|bytes| rule(bytes, &system).ok_or(ReadError::Evidence)).transpose()?,
            lemmas: section(LEMMAS).map_or(Some(Vec::new()), lemmas).ok_or(ReadError::Evidence)?,
            system,
        })
    }
}

fn evidence(frame: Frame) -> Result<Evidence, ReadError> {
    if frame.version == 1 {
        let version_1::Contents { method, ceiling, basin, points: Floats(points), .. } =
            version_1::Contents::read(frame.body).ok_or(LoadError::Malformed)?;
        let cores = |(epsilon, parts)| Grounds::Cores { epsilon, parts, cores: points };
        return Ok(Evidence { method, ceiling, grounds: basin.map_or(Grounds::Witness(points), cores) });
    }
    // Tags rise, so this is the evidence, an export's probes, or what is unknown.
    match frame.sections().filter(|&(tag, _)| tag != RULE && tag != LEMMAS).last() {
        Some((EVIDENCE, bytes)) => {
            let evidence = postcard::from_bytes::<Evidence>(bytes).ok();
            evidence.filter(|evidence| encoded([evidence]) == bytes).ok_or(ReadError::Evidence)
        }
        Some((tag, _)) if tag > PROBES => Err(ReadError::UnknownSection(tag)),
        _ => Err(ReadError::NoEvidence),
    }
}

/// The model, unless it was left out. All that the device says of it must be true.
pub(super) fn system(loaded: &roacert_runtime::Certificate) -> Result<Option<System>, ReadError> {
    let Some(model) = loaded.model() else { return Ok(None) };
    let (system, device) = (System::from_bytes(loaded.name(), model)?, loaded.device());
    let labels = system.states.iter().map(|state| Label { name: &state.name, unit: &state.unit });
    let mut periods = device.timing.and_then(|timing| timing.period).map(f64::from).zip(system.period()).into_iter();
    let is_true = loaded.fingerprint() == format::fingerprint(model)
        && device.labels.eq(labels)
        && loaded.delay() == system.sampling.as_ref().map(|sampling| sampling.delay)
        && loaded.setpoint_count() == system.setpoints
        && periods.all(|(stored, period)| (stored - period).abs() <= PERIOD_TOLERANCE * stored);
    if is_true { Ok(Some(system)) } else { Err(ReadError::Mislabelled) }
}

fn rule(bytes: &[u8], system: &System) -> Option<Rule> {
    let whole = postcard::from_bytes::<StoredRule>(bytes).ok().filter(|whole| encoded([whole]) == bytes)?;
    let ([inputs, layers, offsets, output_weights, factor], level, near) = whole;
    let [inputs, offsets, output_weights, factor] = [inputs, offsets, output_weights, factor].map(Floats);
    let stored =
        format::Network { inputs, layers: List::new(layers), head: Head::Squares, offsets, output_weights, factor };
    let loaded = roacert_runtime::network::Network::new(&stored)?;
    let ranges: Vec<_> = loaded.inputs().map(|input| [input.low, input.high]).collect();
    let fits = ranges.len() == system.states.len() && !system.commands().is_empty();
    (fits && level.is_finite() && level > 0.0 && near.is_finite()).then(|| Rule {
        network: Network::read(stored, &loaded),
        ranges,
        level,
        near,
    })
}

fn lemmas(bytes: &[u8]) -> Option<Vec<Lemma>> {
    let lemmas = postcard::from_bytes::<Vec<Lemma>>(bytes).ok();
    lemmas.filter(|lemmas| Lemma::are_well_formed(lemmas) && encoded([lemmas]) == bytes)
}

fn claim(grounds: Grounds, device: &Device, system: &System) -> Option<Claim> {
    let (epsilon, parts, cores, inner) = match (grounds, device.c_min) {
        (Grounds::Witness(witness), c_min) => {
            return Some(Claim::Trap { c_min: c_min?, witness: finite(witness, system.states.len())? });
        }
        (Grounds::Cores { .. } | Grounds::CoresBelow { .. }, Some(_)) => return None,
        (Grounds::Cores { epsilon, parts, cores }, None) => (epsilon, parts, cores, None),
        (Grounds::CoresBelow { inner, epsilon, parts, cores }, None) => (epsilon, parts, cores, Some(inner)),
    };
    let (n, p) = (system.states.len() - system.setpoints, system.setpoints + system.ranged.len());
    let (factor_at, count) = (1 + n + n * p, parts.iter().try_fold(1usize, |all, &k| all.checked_mul(k.into()))?);
    let length = factor_at + n * (n + 1) / 2;
    let core = |values: &[f32]| Core {
        rate: values[0],
        centre: values[1..=n].into(),
        shifts: values[1 + n..factor_at].chunks(n).map(Vec::from).collect(),
        factor: square(&values[factor_at..], n),
    };
    let cores: Vec<_> = finite(cores, count.checked_mul(length)?)?.chunks(length).map(core).collect();
    // With no core, or a part of no parameter, some parameter values would have no proof. Under a disturbance, no core
    // would be about one motion.
    let is_whole = parts.len() == p && count > 0 && !system.is_disturbed();
    let is_positive = epsilon.is_finite() && epsilon > 0.0 && cores.iter().all(|core| core.rate > 0.0);
    let is_below = inner.is_none_or(|inner| inner.is_finite() && inner < device.c_max);
    (is_whole && is_positive && is_below).then(|| Claim::Basin { epsilon, parts: parts.into(), cores, inner })
}

impl Network {
    /// The V of a certificate or an export that the runtime has loaded.
    pub fn of(loaded: &roacert_runtime::Certificate) -> Self {
        Self::read(loaded.device().network, loaded.network())
    }

    fn read(stored: format::Network, loaded: &roacert_runtime::network::Network) -> Self {
        let n = loaded.inputs().len();
        let mut layers: Vec<Vec<Vec<f32>>> = Vec::new();
        for layer in stored.layers {
            let fan_in = layers.last().map_or(n, Vec::len);
            layers.push(floats(layer).chunks(1 + fan_in).map(Vec::from).collect());
        }
        let offsets = floats(stored.offsets);
        let output = |k| stored.output_weights.iter().skip(k).step_by(offsets.len()).collect();
        let (centre, scale) = loaded.inputs().map(|input| (input.centre, input.scale)).unzip();
        let (output_weights, factor) = ((0..offsets.len()).map(output).collect(), square(&floats(stored.factor), n));
        Self { centre, scale, layers, head: stored.head, output_weights, offsets, factor }
    }
}

fn square(triangle: &[f32], n: usize) -> Vec<Vec<f32>> {
    let mut values = triangle.iter().copied();
    let row = |i| std::iter::repeat_n(0.0, i).chain(values.by_ref().take(n - i)).collect();
    (0..if triangle.is_empty() { 0 } else { n }).map(row).collect()
}

fn floats(stored: Floats) -> Vec<f32> {
    stored.iter().collect()
}

/// Exactly `count` finite numbers.
fn finite(bytes: &[u8], count: usize) -> Option<Vec<f32>> {
    let values = floats(Floats(bytes));
    (count.checked_mul(size_of::<f32>()) == Some(bytes.len()) && values.iter().all(|x| x.is_finite())).then_some(values)
}

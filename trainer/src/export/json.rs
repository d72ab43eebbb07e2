//! The exact weights, for NumPy or MATLAB.

use crate::CertificateFile;
use roacert_verifier::certificate::{Certificate, Claim, Core};
use roacert_verifier::network::Head;
use serde_json::{Value, json};

const FORMULA: &str = "z = (x - centre) * scale; h = z, then h = tanh(weights @ h + biases) for each layer; \
    y = output_weights @ h - offsets; V = (sum(y^2) for the head \"squares\", y for \"linear\") + sum((factor @ z)^2)";

/// One JSON object. Every stored f32 is written as the f64 that equals it, so a reader gets it exactly.
/// Matrices are lists of rows.
pub fn json(file: &CertificateFile) -> String {
    let Certificate { system, method, network, inner_ranges, c_max, error_bound, claim, .. } = &file.as_read();
    let n = system.states.len();
    let state = |(state, range): (&roacert_verifier::system::State, &[f32; 2])| json!({ "name": state.name, "unit": state.unit, "range": range });
    let layer = |neurons: &Vec<Vec<f32>>| {
        let (biases, weights): (Vec<_>, Vec<_>) = neurons.iter().map(|neuron| (neuron[0], &neuron[1..])).unzip();
        json!({ "weights": weights, "biases": biases })
    };
    let parameters = system.constants.iter().map(|constant| (&constant.name, system.graph.approximate(constant.node)));
    let ranged = system.ranged.iter().map(|ranged| &ranged.name).zip(system.parameter_ranges());
    let count = system.parameter_count();
    let mut object = json!({
        "name": system.name,
        "method": method,
        "fingerprint": format!("{:#018x}", file.runtime().fingerprint()),
        "states": system.states.iter().zip(inner_ranges).map(state).collect::<Value>(),
        "parameters": parameters.collect::<Value>(),
        "setpoints": system.setpoints,
        "ranged_parameters": ranged.clone().take(count).collect::<Value>(),
        "disturbances": ranged.skip(count).collect::<Value>(),
        "period": system.period(),
        "delay": system.sampling.as_ref().map(|sampling| sampling.delay),
        "c_max": c_max,
        "error_bound": error_bound,
        "formula": FORMULA,
        "centre": network.centre,
        "scale": network.scale,
        "layers": network.layers.iter().map(layer).collect::<Value>(),
        "head": if network.head == Head::Squares { "squares" } else { "linear" },
        "output_weights": network.output_weights,
        "offsets": network.offsets,
        "factor": if network.factor.is_empty() { vec![vec![0.0; n]; n] } else { network.factor.clone() },
    });
    let core = |Core { rate, centre, shifts, factor }: &Core| json!({ "rate": rate, "centre": centre, "shifts": shifts, "factor": factor });
    let particulars = match claim {
        Claim::Trap { c_min, witness } => {
            vec![("claim", json!("trap")), ("c_min", json!(c_min)), ("witness", json!(witness))]
        }
        Claim::Basin { epsilon, parts, cores, inner } => vec![
            ("claim", json!("basin")),
            ("epsilon", json!(epsilon)),
            ("inner_level", json!(inner)),
            ("parts", json!(parts)),
            ("cores", cores.iter().map(core).collect()),
        ],
    };
    particulars.into_iter().for_each(|(key, value)| object[key] = value);
    format!("{object:#}\n")
}

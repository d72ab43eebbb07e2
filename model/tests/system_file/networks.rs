//! Networks from ONNX files, which `tools/export_networks.py` has had real tools export.

use crate::common::{repository, values};
use rand::{RngExt, SeedableRng};
use roacert_model::system::System;
use roacert_model::system_file::{SystemBuilder, Variable, differences, expression_text};
use roacert_model::{SystemFile, SystemFileError};
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    repository("model/tests/networks").join(name)
}

fn read(path: &Path, inputs: usize, outputs: usize) -> Result<System, SystemFileError> {
    let names: Vec<_> = (0..outputs).map(|i| format!("a{i}")).collect();
    let builder = SystemBuilder::new("a").state(Variable::new("x").size(inputs).range(-1, 1)).derivative("x", "-x");
    Ok(builder.network("policy", path.to_str().unwrap(), ["x"], names).build()?.system)
}

#[track_caller]
fn refusal(path: &Path, inputs: usize, outputs: usize, cause: &str) {
    let error = read(path, inputs, outputs).map(drop).expect_err(cause);
    assert!(error.message.contains(cause), "{cause:?} is not in {error}");
}

#[test]
fn outputs_agree_with_onnxruntime() {
    let folder = std::env::var_os("ROACERT_NETWORKS").map_or(fixture(""), PathBuf::from);
    let text = std::fs::read_to_string(folder.join("expected.toml")).unwrap();
    let expected: std::collections::BTreeMap<String, std::collections::HashMap<String, Vec<Vec<f64>>>> =
        toml::from_str(&text).unwrap();
    assert!(!expected.is_empty());
    for (name, cases) in expected {
        let (inputs, outputs) = (&cases["inputs"], &cases["outputs"]);
        let system =
            read(&folder.join(&name), inputs[0].len(), outputs[0].len()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(
            System::from_bytes("a", &system.to_bytes()).unwrap().networks[0].outputs,
            system.networks[0].outputs
        );
        for (input, output) in inputs.iter().zip(outputs) {
            let ours = values(&system, &system.networks[0].outputs, input);
            let size = input.iter().chain(output).fold(1.0, |most: f64, x| most.max(x.abs()));
            assert!(
                ours.iter().zip(output).all(|(a, b)| (a - b).abs() < 1e-5 * size),
                "{name}: {ours:?}, not {output:?}"
            );
        }
    }
}

#[test]
fn the_path_is_relative_to_the_system_file_and_inputs_are_expressions() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(fixture("matlab.onnx"), folder.path().join("net.onnx")).unwrap();
    let text = "name = 'a'\nstates = [{ name = 'x', size = 2, range = [-1, 1] }]\ndynamics = { x = '[u, policy[1]]' }\n\
                networks.policy = { file = 'net.onnx', inputs = ['2*x', 'sin(x[0])'], outputs = ['u', 'w'] }";
    std::fs::write(folder.path().join("a.toml"), text).unwrap();
    let system = SystemFile::read(&folder.path().join("a.toml")).unwrap().system;
    let plain = read(&fixture("matlab.onnx"), 3, 2).unwrap();
    let expected = values(&plain, &plain.networks[0].outputs, &[0.5, -1.0, 0.25f64.sin()]);
    assert_eq!(values(&system, &system.motions(), &[0.25, -0.5]), expected);
    assert_eq!(expression_text(&system, system.motions()[1]), "policy(2*x_0, 2*x_1, sin(x_0))[1]");
}

#[test]
fn a_weight_that_is_changed_in_its_last_bit_is_noticed() {
    let (folder, mut bytes) = (tempfile::tempdir().unwrap(), std::fs::read(fixture("matlab.onnx")).unwrap());
    // A tensor's packed floats come just before its name.
    let name = bytes.windows(4).position(|bytes| bytes == b"\x42\x02W2").unwrap();
    bytes[name - 4] ^= 1;
    std::fs::write(folder.path().join("a.onnx"), bytes).unwrap();
    let [old, new] = [fixture("matlab.onnx"), folder.path().join("a.onnx")].map(|path| read(&path, 3, 2).unwrap());
    assert!(differences(&old, &old).is_empty() && old.fingerprint() != new.fingerprint());
    assert!(differences(&old, &new)[0].contains("the network `policy` has other weights"));
}

#[test]
fn what_can_not_be_certified_is_named() {
    refusal(&fixture("refused-lstm.onnx"), 2, 3, "LSTM\" is recurrent");
    refusal(&fixture("refused-softmax.onnx"), 2, 3, "the Softmax node \"/1/Softmax\": this operator is not supported");
    refusal(&fixture("matlab.onnx"), 4, 2, "the network takes 3 numbers (3 in \"input\"), but this lists 4");
    refusal(&fixture("matlab.onnx"), 3, 1, "`outputs` lists 1, but the network gives 2 numbers (2 in \"output\")");
    refusal(&fixture("expected.toml"), 3, 1, "is not ONNX");
    refusal(&fixture("none.onnx"), 3, 1, "can't be read");

    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("a.onnx"), std::fs::read(fixture("arranged-dynamo.onnx")).unwrap());
    std::fs::write(&path, &whole).unwrap();
    refusal(&path, 4, 2, "its data in \"arranged-dynamo.onnx.data\", which belongs beside the network, can't be read");
    let mut climbing = whole.clone();
    for at in (0..whole.len()).filter(|&at| whole[at..].starts_with(b"arranged-dynamo")) {
        climbing[at..at + 3].copy_from_slice(b"../");
    }
    std::fs::write(&path, climbing).unwrap();
    refusal(&path, 4, 2, "lies outside the network's folder");
    std::fs::File::create(&path).unwrap().set_len(17 << 20).unwrap();
    refusal(&path, 4, 2, "at most 16 MiB");
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_valid_system() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), rand_pcg::Pcg64Mcg::seed_from_u64(0));
    let path = folder.path().join("a.onnx");
    for (name, inputs, outputs) in
        [("matlab.onnx", 3, 2), ("arranged-traced.onnx", 4, 2), ("activations-dynamo.onnx", 3, 10)]
    {
        let (whole, mut refused) = (std::fs::read(fixture(name)).unwrap(), 0);
        for round in 0..1200 {
            let (mut bytes, at) = (whole.clone(), random.random_range(0..whole.len()));
            match round % 4 {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.random(),
                2 => bytes[at] = random.random_range(0..4),
                _ => bytes[at] ^= 1,
            }
            std::fs::write(&path, bytes).unwrap();
            match read(&path, inputs, outputs) {
                Ok(system) => system.validate().unwrap(),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 400, "{name}: {refused}");
    }
}

//! A loop under a neural policy, from its ONNX file to firmware.

use crate::common::{Folder, repository};
use crate::soundness::escape::escape;
use roacert::CertificateFile;
use roacert::export::Firmware;
use roacert::runtime::{Certificate, Mismatch, compare_network};
use roacert_verifier::graph::Input;

const EXAMPLE: &str = "examples/policy/pendulum-policy";

fn example() -> CertificateFile {
    CertificateFile::read(&repository(&format!("{EXAMPLE}.cert"))).unwrap()
}

#[test]
fn the_shipped_certificate_is_proved_for_its_files_and_no_state_escapes() {
    let folder = Folder::new();
    ["cert", "toml", "onnx"].into_iter().for_each(|kind| _ = folder.copy(&format!("{EXAMPLE}.{kind}")));
    let verify = ["verify", "pendulum-policy.cert", "--system", "pendulum-policy.toml"];
    folder.run(&verify).exits(0);
    assert_eq!(escape(&example().certificate, 6), None);

    let mut bytes = folder.read("pendulum-policy.onnx");
    // The second layer's weights, which take most of the file, are its only field of 16,384 bytes.
    let weights = bytes.windows(4).position(|bytes| bytes == b"\x4A\x80\x80\x01").unwrap() + 4;
    bytes[weights] ^= 1;
    folder.write("pendulum-policy.onnx", bytes);
    folder.run(&verify).exits(1).complains("the network `policy` has other weights");
    folder.write("pendulum-policy.onnx", b"\x08");
    folder.run(&verify).exits(2).complains("pendulum-policy.onnx: this is damaged");
}

#[test]
fn a_network_in_a_continuous_plant_is_certified() {
    let (folder, network) = (Folder::new(), repository("model/tests/networks/keras.onnx"));
    let text = format!(
        "name = 'drag'\nstates = [{{ name = 'x', range = [-3, 3] }}, {{ name = 'v', range = [-3, 3] }}]\n\
         networks.drag = {{ file = {network:?}, inputs = ['x', 'v', 'x*v'], outputs = ['a', 'b'] }}\n\
         dynamics = {{ x = 'v + 0.3*b', v = '-2*sin(x) - v + a' }}"
    );
    folder.write("drag.toml", text);
    let summary = folder.run(&["certify", "drag.toml", "--json"]).exits(0).json();
    assert!(summary["coverage"].as_f64().unwrap() > 0.9, "{summary}");
    folder.run(&["verify", "drag.cert", "--system", "drag.toml"]).exits(0);
    assert_eq!(escape(&CertificateFile::read(&folder.path("drag.cert")).unwrap().certificate, 20), None);
    assert!(folder.run(&["export", "drag.cert", "--format", "smt2"]).exits(0).stdout.contains("check-sat"));
}

#[test]
fn an_export_holds_the_policy_only_if_asked() {
    let folder = Folder::new();
    folder.copy(&format!("{EXAMPLE}.cert"));
    let export = |name, more: &[&str]| {
        folder.run(&[&["export", "pendulum-policy.cert", "--format", "bin", "-o", name], more].concat()).exits(0);
        folder.run(&["inspect", name]).exits(0);
        roacert::verifier::export::confirm(&example(), &folder.read(name)).unwrap();
        folder.read(name)
    };
    let (lean, whole) = (export("lean.bin", &[]), export("whole.bin", &["--with-networks"]));
    assert!(lean.len() < 3000 && Certificate::load(&lean).unwrap().model().is_none());

    // The runtime's own evaluation of the stored policy serves as the firmware's.
    let loaded = Certificate::load(&whole).unwrap();
    let mut scratch = vec![0.0; loaded.scratch_length().unwrap()];
    let mut dynamics = loaded.dynamics(&mut scratch).unwrap();
    for bytes in [&lean, &whole] {
        let compared = compare_network(bytes, "policy", |state, _, outputs| {
            outputs[0] = dynamics.signal("action", state).unwrap()
        });
        assert_eq!(compared, Ok(()));
    }
}

#[test]
fn firmware_with_another_network_is_told_so() {
    let (firmware, system) = (Firmware::new(&example()), example().certificate.system);
    let action = |state: [f32; 2]| {
        let input = |leaf| if let Input::State(i) = leaf { state[usize::from(i)].into() } else { f64::NAN };
        system.graph.approximate_at(&system.networks[0].outputs, input)[0] as f32
    };
    let compare = |name, infer: &dyn Fn(&[f32]) -> f32| {
        compare_network(firmware.bytes(), name, |state, inputs, outputs| {
            assert!((inputs[1] - state[0].sin()).abs() < 1e-6 && inputs[2] == state[1] / 8.0);
            outputs[0] = infer(state);
        })
    };
    assert_eq!(compare("policy", &|x| action([x[0], x[1]])), Ok(()));
    assert_eq!(compare("critic", &|x| action([x[0], x[1]])), Err(Mismatch::NoSuchNetwork));
    let wrong: [&dyn Fn(&[f32]) -> _; _] =
        [&|x| action([x[1], x[0]]), &|x| action([x[0], 1.02 * x[1]]), &|x| 0.99 * action([x[0], x[1]]), &|_| f32::NAN];
    for infer in wrong {
        assert!(matches!(compare("policy", infer), Err(Mismatch::Output { index: 0, .. })));
    }
    assert!(matches!(compare_network(firmware.bytes(), "policy", |_, _, _| {}), Err(Mismatch::Output { .. })));
    assert!(matches!(compare_network(&firmware.bytes()[..100], "policy", |_, _, _| {}), Err(Mismatch::Load(_))));
}

//! What the end-to-end tests share.
#![allow(dead_code)]

use roacert_verifier::certificate::{Certificate, Claim, Core};
use roacert_verifier::network::{Head, Network};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A path from the repository's root, such as `certs/pendulum.toml`.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The program under test, not yet started.
pub fn roacert() -> Command {
    Command::new(env!("CARGO_BIN_EXE_roacert"))
}

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("can't run {command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in stderr:\n{}", self.stderr);
        self
    }

    /// Stdout as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

/// An empty folder to work in, which is removed at the end of the test.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Copies a file from the repository into the folder, under its own name.
    pub fn copy(&self, path: &str) -> PathBuf {
        self.write(path.rsplit('/').next().unwrap(), std::fs::read(repository(path)).unwrap())
    }

    /// Runs `roacert` in the folder.
    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(roacert().current_dir(self.0.path()).args(arguments))
    }
}

/// A well-formed but unproved certificate for the system file `text`, with `V = |x|^2` and `c_max = 1`:
/// a trap if there is a `c_min`, else a basin about the origin.
pub fn unit_ball(text: &str, c_min: Option<f32>) -> Certificate {
    let system = roacert::SystemFile::parse(text).unwrap().system;
    let (n, ranged) = (system.states.len(), system.setpoints + system.parameter_count());
    let diagonal = |n, value| (0..n).map(|i| (0..n).map(|j| if i == j { value } else { 0.0 }).collect()).collect();
    let (origin, centre) = (vec![0.0; n], vec![0.0; n - system.setpoints]);
    let core = Core { rate: 0.1, shifts: vec![centre.clone(); ranged], factor: diagonal(centre.len(), 8.0), centre };
    let basin = Claim::Basin { epsilon: 0.125, parts: vec![1; ranged], cores: vec![core], inner: None };
    Certificate {
        method: "quadratic".into(),
        network: Network {
            centre: origin.clone(),
            scale: vec![1.0; n],
            layers: Vec::new(),
            head: Head::Squares,
            offsets: Vec::new(),
            output_weights: Vec::new(),
            factor: diagonal(n, 1.0),
        },
        inner_ranges: system.state_ranges().iter().map(|range| range.map(|end| end as f32)).collect(),
        box_halvings: 0,
        rule: None,
        lemmas: Vec::new(),
        c_max: 1.0,
        ceiling: 1000.0,
        error_bound: 1.0 / 1024.0,
        claim: c_min.map_or(basin, |c_min| Claim::Trap { c_min, witness: origin }),
        system,
    }
}

/// A linear focus, on which `dV/dt = -2V` for the V of [`unit_ball`].
pub const FOCUS: &str = r#"name = "focus"
states = [{ name = "theta", range = [-2, 2], unit = "rad" }, { name = "omega", range = [-2, 2], unit = "rad/s" }]
dynamics = { theta = "-theta - omega", omega = "theta - omega" }
"#;

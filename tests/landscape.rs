//! `roacert landscape`, against known potentials and simulated cycles.

use crate::common::{Folder, repository};
use roacert::SystemFile;
use roacert::device::Device;
use roacert::landscape::{Grid, Landscape, LandscapeError};
use roacert::simulate::Plant;
use roacert::verifier::system::System;

fn learn(name: &str) -> (System, Landscape) {
    let system = SystemFile::read(&repository(&format!("certs/{name}.toml"))).unwrap().system;
    let landscape = Landscape::learn(&system, Device::Cpu, 0, &|_| ()).unwrap();
    (system, landscape)
}

/// The lowest and highest phi on the cycle that `start` settles on, by the midpoint rule.
fn phi_on_cycle(system: &System, landscape: &Landscape, start: &[f64]) -> [f64; 2] {
    let plant = Plant::try_new(system).unwrap();
    let moved = |from: &[f64], at: &[f64], time: f64| -> Vec<f64> {
        from.iter().zip(plant.motions(at).values).map(|(x, rate)| x + time * rate).collect()
    };
    let states = std::iter::successors(Some(start.to_vec()), |x| Some(moved(x, &moved(x, x, 0.005), 0.01)));
    let values = states.skip(3000).take(1000).map(|x| landscape.network.approximate(&x, &x).0);
    values.fold([f64::MAX, f64::MIN], |[low, high], phi| [low.min(phi), high.max(phi)])
}

/// The header, and the rows with NaN for an empty field.
fn table(folder: &Folder, name: &str) -> (String, Vec<Vec<f64>>) {
    let text = String::from_utf8(folder.read(name)).unwrap();
    let number = |field: &str| if field.is_empty() { f64::NAN } else { field.parse().unwrap() };
    let rows = text.lines().skip(1).map(|line| line.split(',').map(number).collect());
    (text.lines().next().unwrap().into(), rows.collect())
}

/// The mean-square error over the mean square of what is expected.
fn relative_error(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    pairs.clone().map(|(found, expected)| (found - expected).powi(2)).sum::<f64>()
        / pairs.map(|(_, expected)| expected * expected).sum::<f64>()
}

#[test]
fn the_csv_matches_the_known_potentials() {
    // phi and its rate, from the squared radius.
    type Exact = fn(f64) -> [f64; 2];
    let cases: [(&str, Exact); 3] = [
        ("stable-focus", |r2| [r2 / 2.0, -r2]),
        ("unstable-focus", |r2| [-r2 / 2.0, -r2]),
        ("hopf", |r2| [(r2 - 1.0).powi(2) / 4.0 - 0.25, -r2 * (r2 - 1.0).powi(2)]),
    ];
    for (name, exact) in cases {
        let folder = Folder::new();
        folder.copy(&format!("certs/{name}.toml"));
        let summary =
            folder.run(&["landscape", &format!("{name}.toml"), "--csv", "grid.csv", "--json"]).exits(0).json();
        let (header, rows) = table(&folder, "grid.csv");
        assert_eq!((&*header, rows.len()), ("x,y,phi,phi_dot", 201 * 201));
        for (column, limit) in [(0, 1e-3), (1, 1e-2)] {
            let pairs = rows.iter().map(|row| (row[2 + column], exact(row[0] * row[0] + row[1] * row[1])[column]));
            assert!(relative_error(pairs.clone()) < limit, "{name}, column {column}: {}", relative_error(pairs));
        }
        let rising = rows.iter().filter(|row| row[3] > 0.0).count() as f64 / rows.len() as f64;
        assert!(rising < 0.01 && (summary["rising_share"].as_f64().unwrap() - rising).abs() < 1e-12);
        let inner = summary["regions"].as_array().unwrap().iter().filter(|region| region["at_edge"] == false);
        assert_eq!(inner.count(), usize::from(name != "unstable-focus"));
    }
}

#[test]
fn van_der_pols_cycle_lies_on_the_valley_floor() {
    let (system, landscape) = learn("van-der-pol-cycle");
    let [lowest, highest] = landscape.grid.span();
    assert!(phi_on_cycle(&system, &landscape, &[1.0, 0.0])[1] < lowest + 0.01 * (highest - lowest));
    assert_eq!(landscape.regions.len(), 1);
}

#[test]
fn the_linked_cycles_lie_in_separate_tubes() {
    let (system, landscape) = learn("hopf-link");
    assert_eq!(landscape.regions.len(), 2);
    let [lowest, highest] = landscape.grid.span();
    for (start, thin_axis) in [([1.0, 0.0, 0.0], 2), ([0.0, 2.0, 0.0], 0)] {
        let is_flat = |extent: [f64; 2]| extent[0] > -0.5 && extent[1] < 0.5;
        let tube = landscape.regions.iter().find(|region| is_flat(region.extent[thin_axis])).unwrap();
        assert!(phi_on_cycle(&system, &landscape, &start)[1] < tube.level);
        assert!(tube.level < lowest + 0.01 * (highest - lowest) && tube.share < 0.05);
    }
    assert_eq!(landscape.figure(&system).rows.len(), 3);
}

#[test]
fn ranges_without_the_origin_anchor_at_their_centre() {
    let folder = Folder::new();
    let system = r#"
        name = "heater <1>"
        states = [{ name = "a", range = [300, 400], unit = "K" }, { name = "b", range = [-50, 50] }]
        parameters = { k = { range = [0.001, 0.003] } }
        dynamics = { a = "-k*(a - 330)", b = "-k*b" }
    "#;
    folder.write("s.toml", system);
    let run = folder.run(&["landscape", "s.toml", "--csv", "grid.csv", "--plot", "picture.svg"]).exits(0);
    assert!(
        run.stdout.contains("is 0 at a = 350") && run.stdout.contains("1 low-potential region\n"),
        "{}",
        run.stdout
    );
    let exact = |a: f64, b: f64| 0.001 * ((a - 330.0).powi(2) + b * b - 400.0);
    assert!(relative_error(table(&folder, "grid.csv").1.iter().map(|row| (row[2], exact(row[0], row[1])))) < 1e-3);
    let picture = String::from_utf8(folder.read("picture.svg")).unwrap();
    assert!(picture.starts_with("<svg") && !picture.contains("<1>"));
}

#[test]
fn undefined_points_are_left_out_and_threads_change_nothing() {
    let folder = Folder::new();
    folder
        .write("s.toml", "name = 'tank'\nstates = [{ name = 'h', range = [-1, 4] }]\ndynamics = { h = '1 - sqrt(h)' }");
    let summary = folder.run(&["landscape", "s.toml", "--csv", "a.csv", "--plot", "a.png", "--json"]).exits(0).json();
    assert!((summary["regions"][0]["bottom"][0].as_f64().unwrap() - 1.0).abs() < 0.05, "{summary}");
    assert!(table(&folder, "a.csv").1.iter().all(|row| row[2].is_nan() == (row[0] < 0.0)));
    folder.run(&["landscape", "s.toml", "--csv", "b.csv", "--threads", "1"]).exits(0);
    assert!(folder.read("a.csv") == folder.read("b.csv"));
}

#[test]
fn what_has_no_landscape_is_refused() {
    let folder = Folder::new();
    let run = |rate: &str, options: &[&str]| {
        let states = "states = [{ name = 'phi', range = [-1, 1] }, { name = 'y', range = [-1, 1] }]";
        folder.write("s.toml", format!("name = 's'\n{states}\ndynamics = {{ phi = 'y', y = '{rate}' }}"));
        folder.run(&[&["landscape", "s.toml"], options].concat())
    };
    run("-sin(phi)", &[]).exits(1).complains("divergence is zero");
    run("ln(y - 2)", &[]).exits(2).complains("undefined");
    run("-phi - y", &["--csv", "grid.csv"]).exits(2).complains("two columns called `phi`");
    run("-phi - y", &["--csv", "s.toml"]).exits(2).complains("overwritten");
    run("-phi - y", &["--plot", "missing/picture.png"]).exits(2).complains("can't write");
    run("-phi - y", &["--plot", "picture.bmp"]).exits(2).complains("png");
    #[cfg(not(feature = "cuda"))]
    run("-phi - y", &["--device", "cuda"]).exits(2).complains("--features cuda");
    folder.copy("certs/pendulum-digital.toml");
    folder.run(&["landscape", "pendulum-digital.toml"]).exits(2).complains("[sampling]");
}

#[test]
fn the_json_is_the_librarys_report_and_a_dash_leaves_stdout_to_the_grid() {
    let folder = Folder::new();
    folder.copy("certs/stable-focus.toml");
    let run = folder.run(&["landscape", "stable-focus.toml", "--csv", "-", "--json"]).exits(0);
    assert_eq!(run.stdout.lines().count(), 1 + 201 * 201);
    // Lines of progress may come first.
    let json = &run.stderr[run.stderr.find('{').unwrap()..];
    let mut summary: serde_json::Map<_, _> = serde_json::from_str(json).unwrap();
    assert_eq!(Vec::from_iter(summary.keys()), ["anchor", "regions", "rising_share", "seconds", "span"]);
    let keys = Vec::from_iter(summary["regions"][0].as_object().unwrap().keys());
    assert_eq!(keys, ["at_edge", "bottom", "extent", "floor", "joins_at", "level", "share"]);
    summary.remove("seconds");
    assert_eq!(summary, serde_json::from_str(&serde_json::to_string(&learn("stable-focus").1).unwrap()).unwrap());
}

#[test]
fn hand_built_values_cause_no_panic() {
    let good = SystemFile::read(&repository("certs/stable-focus.toml")).unwrap().system;
    for system in crate::certify::malformed(&good) {
        let result = Landscape::learn(&system, Device::Cpu, 0, &|_| ());
        assert!(
            matches!(result, Err(LandscapeError::MalformedSystem(_) | LandscapeError::ImproperRange)),
            "{system:?}"
        );
    }
    for side in [0, 1, usize::MAX] {
        let grid = Grid { ranges: vec![[1.0, f64::NAN]; 3], side, phi: vec![0.0; 2], phi_dot: vec![0.0; 3] };
        assert_eq!(grid.state(usize::MAX).count(), 3);
        assert!(grid.csv(["x", "y", "z"].into_iter()).is_ok() && grid.csv(["x"].into_iter()).is_err());
    }
}

//! `roacert plot`

use crate::common::{FOCUS, Folder, unit_ball};
use roacert::SystemFile;
use roacert::plot::{Area, Figure, Format, Panel, Slice};
use tiny_skia::Pixmap;

const THREE: &str = r#"name = "three"
states = [{ name = "a", range = [-2, 2] }, { name = "b", range = [-2, 2] }, { name = "c", range = [-2, 2], unit = "V" }]
dynamics = { a = "-a", b = "-b", c = "-c" }
"#;

fn folder_with(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(text, None).to_bytes());
    folder
}

/// Every text of the SVG that the arguments give, as an XML parser reads it.
fn texts(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    folder.run(&[&["plot", "-o", "out.svg"], arguments].concat()).exits(0);
    let svg = String::from_utf8(folder.read("out.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().trim().replace('\u{a0}', " ")).collect()
}

#[track_caller]
fn assert_shows(texts: &[String], parts: &[&str]) {
    for part in parts {
        assert!(texts.iter().any(|text| text.contains(part)), "{part:?} is not in {texts:?}");
    }
}

/// The percentage in the legend's entry for `name`.
fn coverage(texts: &[String], name: &str) -> f64 {
    let entry = texts.iter().find_map(|text| text.strip_prefix(&format!("{name}: "))).expect(name);
    entry.strip_suffix(" % coverage").unwrap().parse().unwrap()
}

#[test]
fn a_set_is_drawn_where_it_is_with_its_hole() {
    let slice = Slice::new(&SystemFile::parse(FOCUS).unwrap().system, [0, 1], &[0.0; 2]);
    let mut panel = Panel::new("", &slice.axes);
    // A ring between the radii 0.4 and 0.8 about (1, 0.5), on a background that fills the panel.
    let ring = slice.field(101, |x| ((x[0] - 1.0).hypot(x[1] - 0.5) - 0.6).abs());
    for (level, colour) in [(9.0, [0, 255, 0]), (0.2, [255, 0, 0])] {
        assert!(panel.sublevel_set(&ring, level, Area { fill: Some((colour, 1.0)), outline: None }));
    }
    let png = Figure { rows: vec![vec![panel]], ..Figure::default() }.encode(Format::Png).unwrap();
    let picture = Pixmap::decode_png(&png).unwrap();
    let pixels = |wanted: &dyn Fn(u8, u8) -> bool| -> Vec<[f64; 2]> {
        let all =
            (0..).zip(picture.pixels()).filter(|(_, pixel)| pixel.blue() == 0 && wanted(pixel.red(), pixel.green()));
        all.map(|(index, _)| [index % picture.width(), index / picture.width()].map(f64::from)).collect()
    };
    let (panel, ring) = (pixels(&|_, _| true), pixels(&|red, green| red > green));
    let mean = |pixels: &[[f64; 2]], i: usize| pixels.iter().map(|pixel| pixel[i]).sum::<f64>() / pixels.len() as f64;
    let per_unit = (panel.len() as f64).sqrt() / 4.0;
    let [x, y] = [0, 1].map(|i| (mean(&ring, i) - mean(&panel, i)) / per_unit);
    let area = ring.len() as f64 / per_unit.powi(2);
    assert!((x - 1.0).abs() < 0.01 && (y + 0.5).abs() < 0.01, "the centre is at {x}, {y}");
    assert!((area - std::f64::consts::PI * 0.48).abs() < 0.02, "the area is {area}");
}

#[test]
fn a_planar_basin_gets_three_panels_and_its_true_coverage() {
    // All of the disc of radius 1.5 converges, and nothing else keeps the constraint: (1/1.5)^2 is 44.4 %.
    let folder = folder_with(&format!("{FOCUS}constraints = ['theta^2 + omega^2 <= 2.25']"));
    let texts = texts(&folder, &["a.cert"]);
    assert_shows(&texts, &["dV/dt", "phase portrait", "theta (rad)", "omega (rad/s)", "basin", "breaks a constraint"]);
    assert!((coverage(&texts, "certified set") - 44.4).abs() < 0.3, "{texts:?}");
}

#[test]
fn overlaid_certificates_are_named_by_method_or_else_by_file() {
    let folder = folder_with(FOCUS);
    let mut half = unit_ball(FOCUS, None);
    (half.c_max, half.method) = (0.5, "paper".into());
    folder.write("b.cert", half.to_bytes());
    folder.write("c.cert", half.to_bytes());
    let texts = texts(&folder, &["a.cert", "b.cert", "c.cert"]);
    assert!((coverage(&texts, "quadratic") / coverage(&texts, "c.cert") - 2.0).abs() < 0.05, "{texts:?}");

    folder.write("other.cert", unit_ball(&FOCUS.replace("-theta", "-2*theta"), None).to_bytes());
    folder.run(&["plot", "a.cert", "other.cert", "-o", "out.svg"]).exits(2).complains("different systems");
}

#[test]
fn more_states_get_a_grid_or_a_chosen_slice() {
    let folder = folder_with(THREE);
    let grid = texts(&folder, &["a.cert"]);
    assert_eq!(["a", "b", "c (V)"].map(|axis| grid.iter().filter(|text| *text == axis).count()), [1, 2, 1]);
    let slice = texts(&folder, &["a.cert", "--slice", "b,a", "--at", "c=-0.5"]);
    assert_shows(&slice, &["c = −0.5 V", "flow, projected"]);
    assert!(grid.contains(&"equilibrium".into()) && !slice.contains(&"equilibrium".into()));
}

#[test]
fn the_most_states_fit_in_one_picture() {
    let each = |line: fn(usize) -> String| (0..16).map(line).collect::<String>();
    let states = each(|i| format!("{{ name = 'x{i}', range = [-2, 2] }},"));
    let folder =
        folder_with(&format!("name = 'a'\nstates = [{states}]\n[updates]\n{}", each(|i| format!("x{i} = 0\n"))));
    folder.run(&["plot", "a.cert", "-o", "out.png"]).exits(0);
    let picture = Pixmap::decode_png(&folder.read("out.png")).unwrap();
    assert!((3000..=4000).contains(&picture.width().max(picture.height())));
}

#[test]
fn a_log_shows_where_it_left() {
    let folder = folder_with(THREE);
    let rows: String = (0..20_000).map(|k| format!("{},0.6,0\n", f64::from(k) / 10_000.0)).collect();
    folder.write("log.csv", format!("a,b,c\n3,0,0\nNaN,0,0\n{rows}"));
    // a^2 + 0.36 passes 1 - 1/1024 between a = 0.7993 and 0.7994.
    let run = folder.run(&["plot", "a.cert", "--trajectory", "log.csv", "-o", "out.png"]).exits(0);
    assert!(run.stdout.contains("at line 7998: 12007 of 20002 rows are outside, and 1 invalid"), "{}", run.stdout);
    let texts = texts(&folder, &["a.cert", "--trajectory", "log.csv", "--slice", "a,c"]);
    assert_shows(&texts, &["first exit, line 7998", "line 7997 of the log: b = 0.6", "V along the log"]);
}

#[test]
fn traps_digital_loops_and_single_states_are_drawn() {
    let folder = Folder::new();
    folder.write("trap.cert", unit_ball(FOCUS, Some(0.25)).to_bytes());
    assert_shows(&texts(&folder, &["trap.cert"]), &["ending in V ≤ 0.25", "where trajectories end"]);
    let halving = "name = 'a'\nstates = [{ name = 'x', range = [-2, 2] }]\nupdates = { x = 'x/2' }";
    folder.write("map.cert", unit_ball(halving, None).to_bytes());
    let texts = texts(&folder, &["map.cert"]);
    assert_shows(&texts, &["a period of 1 s", "change in V over a tick"]);
    assert!((coverage(&texts, "certified set") - 50.0).abs() < 0.2);
}

#[test]
fn names_and_units_stay_text() {
    let text = FOCUS.replace("\"focus\"", r#""</text><a href='x'>&amp;\u0001""#).replace("\"rad\"", "'<\"|*/]]>'");
    let texts = texts(&folder_with(&text), &["a.cert"]);
    assert_shows(&texts, &["</text><a href='x'>&amp;", "theta (<\"|*/]]>)"]);
}

#[test]
fn extreme_ranges_and_undefined_dynamics_are_drawn() {
    let text = r#"name = "odd"
states = [{ name = "x", range = [-1e-20, 3e-20] }, { name = "y", range = [1e15, 1.001e15] }]
dynamics = { x = "-sqrt(x)", y = "ln(-y)" }"#;
    let folder = folder_with(text);
    assert_shows(&texts(&folder, &["a.cert"]), &["2e−20", "1.0004e15"]);
    folder.run(&["plot", "a.cert", "-o", "out.PNG"]).exits(0);
    assert!(Pixmap::decode_png(&folder.read("out.PNG")).is_ok());
}

#[test]
fn a_bad_request_leaves_the_old_picture() {
    let folder = folder_with(THREE);
    folder.write("out.svg", "before");
    let cases: [(&[&str], &str); 7] = [
        (&["--slice", "a"], "two states"),
        (&["--slice", "a,a"], "two different states"),
        (&["--slice", "a,B"], "did you mean `b`?"),
        (&["--slice", "a,b", "--at", "a=1"], "is an axis"),
        (&["--at", "c=3"], "its range is [-2, 2]"),
        (&["--at", "c"], "NAME=NUMBER"),
        (&["--trajectory", "absent.csv"], "absent.csv: can't be read"),
    ];
    for (arguments, cause) in cases {
        folder.run(&[&["plot", "a.cert", "-o", "out.svg"], arguments].concat()).exits(2).complains(cause);
    }
    folder.run(&["plot", "a.cert", "-o", "out.pdf"]).exits(2).complains(".svg or .png");
    folder.run(&["plot", "a.cert", "-o", "absent/out.svg"]).exits(2).complains("can't write absent/out.svg");
    assert_eq!(folder.read("out.svg"), b"before");
}

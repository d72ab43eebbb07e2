//! `roacert plot`

use crate::common::{FOCUS, Folder, unit_ball};
use resvg::tiny_skia::Pixmap;
use roacert::landscape::{Grid, Landscape};
use roacert::plot::{
    Area, Axis, Bands, Field, Figure, Format, Key, Marker, Panel, Pen, PlotError, PlotOptions, Slice, Trajectory,
    certificate_figure, style,
};
use roacert::simulate::Plant;
use roacert::state_log::StateLog;
use roacert::{CertificateFile, SystemFile};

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
    entry.split_once(" ± ").unwrap().0.parse().unwrap()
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
    let each = |line: fn(usize) -> String| (0..roacert::runtime::format::MAX_STATES).map(line).collect::<String>();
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
fn a_logs_columns_can_be_mapped_to_the_states() {
    let folder = folder_with(FOCUS);
    folder.write("log.csv", "t,rate,pitch\n5,0,0\n6,0,0.5\n7,0,1.5\n");
    let plot = |more: &[&str]| folder.run(&[&["plot", "a.cert", "-o", "out.svg"], more].concat());
    plot(&["--trajectory", "log.csv"]).exits(2).complains("--columns");
    plot(&["--columns", "theta=pitch,omega=2"]).exits(2).complains("--trajectory");
    let run = plot(&["--trajectory", "log.csv", "--columns", "theta=pitch,omega=2"]).exits(0);
    assert!(run.stdout.contains("at line 4: 1 of 3 rows"), "{}", run.stdout);
}

#[test]
fn the_rate_of_a_large_model_is_drawn() {
    let terms: String = (1..=1000).map(|k| format!("s{k} = 'x/{k}'\n")).collect();
    let sum: String = (1..=1000).map(|k| format!(" - s{k}")).collect();
    let states = "states = [{ name = 'x', range = [-2, 2] }]";
    let folder = folder_with(&format!("name = 'a'\n{states}\ndynamics = {{ x = '0{sum}' }}\n[signals]\n{terms}"));
    // The harmonic sum is 7.49, so dV/dt falls to -60 at the ends of the range.
    assert_shows(&texts(&folder, &["a.cert"]), &["−50"]);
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
fn a_caption_claims_no_more_than_the_certificate() {
    let mut trap = unit_ball(&format!("{FOCUS}parameters = {{ k = {{ range = [0.14, '2/3'] }} }}"), Some(0.250_01));
    trap.c_max = 0.999_99;
    let folder = Folder::new();
    folder.write("a.cert", trap.to_bytes());
    assert_shows(&texts(&folder, &["a.cert"]), &["V ≤ 0.9999, ending in V ≤ 0.2501", "k from 0.14 to 0.6666"]);
}

#[test]
fn a_picture_goes_to_stdout_alone_and_spares_other_files() {
    let folder = folder_with(FOCUS);
    folder.write("log.svg", "theta,omega\n0,0\n");
    let run = folder.run(&["plot", "a.cert", "--trajectory", "log.svg", "-o", "-"]).exits(0).complains("The log stays");
    assert!(roxmltree::Document::parse(&run.stdout).unwrap().root_element().has_tag_name("svg"));
    folder.run(&["plot", "a.cert", "--trajectory", "log.svg", "-o", "log.svg"]).exits(2).complains("overwrite");
    folder.write("b.png", folder.read("a.cert"));
    folder.run(&["plot", "a.cert", "-o", "b.png"]).exits(2).complains("overwrite the certificate");
    assert_eq!((folder.read("b.png"), folder.read("log.svg")), (folder.read("a.cert"), b"theta,omega\n0,0\n".into()));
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

fn figure_of(panel: Panel) -> Figure {
    Figure { rows: vec![vec![panel]], ..Figure::default() }
}

/// The left, top, right and bottom of each text in the SVG, as resvg sets it in the bundled font.
fn text_boxes(svg: &[u8]) -> Vec<[f32; 4]> {
    use resvg::usvg::{Font, FontData, FontKey, FontResolver, Node, Options, Resolvers, Tree};
    struct DejaVu;
    impl FontResolver for DejaVu {
        fn select_font(&self, _: &Font) -> Option<FontKey> {
            Some(FontKey(0))
        }
        fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
            None
        }
        fn load(&self, _: FontKey) -> Option<FontData> {
            Some(FontData::new(dejavu::sans::regular(), 0))
        }
    }
    let tree = Tree::from_data(svg, &Options::default(), &Resolvers { font: &DejaVu, ..Resolvers::default() }).unwrap();
    // A turned text is in a group of its own.
    let texts = tree.root().children().iter().filter(|node| matches!(node, Node::Text(_) | Node::Group(_)));
    let boxes: Vec<_> =
        texts.filter_map(Node::abs_bounding_box).map(|b| [b.left(), b.top(), b.right(), b.bottom()]).collect();
    let size = tree.size();
    assert!(boxes.iter().all(|b| b[0] >= 0.0 && b[1] >= 0.0 && b[2] <= size.width() && b[3] <= size.height()));
    boxes
}

#[test]
fn labels_touch_neither_one_another_nor_the_edge() {
    let ranges = [[-0.0004, 0.0004], [-300_000.0, 300_000.0], [-2.0, 2.0], [101_299.5, 101_300.5], [-3e-20, 3e-20]];
    let axes = ranges.map(|range| Axis { label: "a state (its unit)".into(), range });
    for shared_axes in [true, false] {
        let panel = |x: usize, y: usize| Panel::new("", &[axes[x].clone(), axes[y].clone()]);
        let rows = (0..axes.len()).map(|y| (0..=y).map(|x| panel(x, y)).collect()).collect();
        let boxes = text_boxes(&Figure { rows, shared_axes, ..Figure::default() }.encode(Format::Svg).unwrap());
        assert!(boxes.len() > 35, "only {} texts", boxes.len());
        for (index, a) in boxes.iter().enumerate() {
            // A box is a whole line high, which is over a pixel more than its letters.
            let near = |b: &&[f32; 4]| a[0] < b[2] + 4.0 && b[0] < a[2] + 4.0 && a[1] < b[3] - 1.0 && b[1] < a[3] - 1.0;
            assert_eq!(boxes[..index].iter().find(near), None, "beside {a:?}");
        }
    }
}

#[test]
fn a_png_shows_text_and_dashes() {
    let dark = |figure: Figure| {
        let picture = Pixmap::decode_png(&figure.encode(Format::Png).unwrap()).unwrap();
        picture.pixels().iter().map(|pixel| 1.0 - f64::from(pixel.red()) / 255.0).sum::<f64>()
    };
    let axis = Axis { label: String::new(), range: [0.0, 1.0] };
    let bare = Panel::new("", &[axis.clone(), axis]);
    let with_line = |dashes| {
        let mut panel = bare.clone();
        panel.curve([[0.0, 0.5], [1.0, 0.5]], Pen { dashes, ..Pen::solid([0; 3], 4.0) });
        dark(figure_of(panel)) - dark(figure_of(bare.clone()))
    };
    assert!((with_line(&[5.0, 15.0]) / with_line(&[]) - 0.25).abs() < 0.01);
    // DejaVu's full block fills about 0.77 by 1.19 em, and a title's em is 32 pixels.
    let block = dark(Figure { title: "█".into(), ..figure_of(bare.clone()) }) - dark(figure_of(bare));
    assert!((750.0..950.0).contains(&block), "{block}");
}

const ODD: [f64; 9] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN, 5e-324, 0.0, -1.0, 1.0];

#[test]
fn odd_numbers_are_drawn_or_refused() {
    let unit = Axis { label: "x".into(), range: [0.0, 1.0] };
    for (a, b) in ODD.into_iter().flat_map(|a| ODD.map(|b| (a, b))) {
        let axes = [Axis { label: "odd".into(), range: [a, b] }, unit.clone()];
        for (axes, usable) in [(axes, (b - a).is_normal() && a < b), ([unit.clone(), unit.clone()], true)] {
            let field = Field::new(3, vec![a, b, 0.5, b, a, -0.5, 0.0, a, b]);
            let pen = Pen { colour: style::BLUE, opacity: a, width: b, dashes: &[f32::NAN, 1e-30, 1e30, -1.0] };
            let area = Area { fill: Some((style::BLUE, a)), outline: Some(pen) };
            let mut panel = Panel::new(style::number(a, b as usize), &axes);
            for bands in [Bands::sequential(a, field.quantile(b)), Bands::logarithmic(a), Bands::diverging(&field)] {
                panel.contours(&field, &bands);
            }
            panel.sublevel_set(&field, b, area);
            panel.flow([&field, &field.map(|value| -value)], pen);
            panel.curve([[a, b], [0.5, 0.5], [b, a]], pen);
            panel.rectangle([[a, 0.5], [0.5, b]], area);
            panel.mark([a, b], Marker::Cross(style::BLUE));
            let figure = Figure { legend: vec![(Key::Area(area), "\0".into())], ..figure_of(panel) };
            match figure.encode(Format::Svg) {
                Ok(svg) => assert!(usable && !String::from_utf8(svg).unwrap().contains(" NaN"), "{a}, {b}"),
                Err(error) => assert!(!usable && matches!(error, PlotError::Axis { .. }), "{a}, {b}: {error}"),
            }
            if usable && a.total_cmp(&b).is_eq() {
                figure.encode(Format::Png).unwrap();
            }
        }
    }
}

#[test]
fn odd_figures_are_drawn() {
    let long = Figure { title: "long ".repeat(200_000), notes: vec!["word ".repeat(500)], ..Figure::default() };
    let gaps = Figure { rows: vec![Vec::new(); 100_000], shared_axes: true, ..Figure::default() };
    for figure in [Figure::default(), long, gaps] {
        assert!(Pixmap::decode_png(&figure.encode(Format::Png).unwrap()).is_ok());
    }
}

#[test]
fn unusable_fields_and_slices_are_refused() {
    let system = SystemFile::parse(THREE).unwrap().system;
    let good = Slice::new(&system, [0, 1], &[0.0; 3]);
    let field = |states, through: &[f64], size| Slice::new(&system, states, through).field(size, |x| x[1]);
    let [rate, _] = Plant::try_new(&system).unwrap().rate_fields(&Slice::new(&system, [0, 1], &[0.0; 2]), 9);
    let cases = [
        (Field::new(0, Vec::new()), "points a side, not 0"),
        (Field::new(usize::MAX, Vec::new()), "points a side"),
        (Field::new(3, vec![0.0; 8]), "8 values don't make a grid of 3 by 3"),
        (field([0, 1], &[0.0; 3], 1), "points a side, not 1"),
        (field([0, 1], &[0.0; 3], 1 << 31), "points a side"),
        (field([0, 7], &[0.0; 3], 9), "two different states"),
        (field([0, 1], &[], 9), "two different states"),
        (rate, "a state has 2 values, where the system has 3"),
    ];
    let draws: [fn(&mut Panel, &Field); 3] = [
        |panel, field| panel.contours(field, &Bands::diverging(field)),
        |panel, field| assert!(!panel.sublevel_set(field, 0.0, Area { fill: None, outline: None })),
        |panel, field| panel.flow([field, field], Pen::solid(style::INK, 1.0)),
    ];
    for ((field, cause), draw) in cases.iter().flat_map(|case| draws.map(|draw| (case, draw))) {
        let mut panel = Panel::new("", &good.axes);
        draw(&mut panel, field);
        let error = figure_of(panel).encode(Format::Svg).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(good.grid(usize::MAX).is_empty());
    let beyond = figure_of(Panel::new("", &Slice::new(&system, [0, 7], &[0.0; 3]).axes));
    assert!(matches!(beyond.encode(Format::Png), Err(PlotError::Axis { label, .. }) if label == "state 7"));
    let mut invalid = system;
    invalid.graph = Default::default();
    let panel = Panel::new("", &Slice::new(&invalid, [0, 1], &[0.0; 3]).axes);
    assert!(matches!(figure_of(panel).encode(Format::Svg), Err(PlotError::Axis { .. })));
}

#[test]
fn unusable_options_and_files_are_refused() {
    let read = |text| CertificateFile::read(&folder_with(text).path("a.cert")).unwrap();
    let (file, focus) = (read(THREE), read(FOCUS));
    let refusal = |files: &[CertificateFile], options| {
        let named: Vec<_> = files.iter().map(|file| ("a".into(), file.clone())).collect();
        certificate_figure(&named, &options).unwrap_err()
    };
    let (one, none) = (std::slice::from_ref(&file), PlotOptions::default);
    assert!(matches!(refusal(&[], none()), PlotError::CertificateCount { given: 0, .. }));
    assert!(matches!(refusal(&vec![file.clone(); 9], none()), PlotError::CertificateCount { given: 9, most: 8 }));
    let mut changed = file.clone();
    changed.bytes.clear();
    changed.certificate.system.states.clear();
    assert_eq!(certificate_figure(&[("a".into(), changed)], &none()).unwrap().rows.len(), 2);

    let at = |at: &[(usize, f64)]| refusal(one, PlotOptions { at: at.into(), ..none() });
    assert!(matches!(at(&[(usize::MAX, 0.0)]), PlotError::NoSuchState { count: 3, .. }));
    assert!(matches!(at(&[(1, f64::NAN)]), PlotError::FixedOutOfRange { range: [-2.0, 2.0], .. }));
    assert!(matches!(at(&[(1, 0.0), (1, 1.0)]), PlotError::FixedTwice { state } if state == "b"));
    assert!(matches!(refusal(one, PlotOptions { slice: Some([0, 3]), ..none() }), PlotError::Plane { count: 3, .. }));

    let log = StateLog::new("log", &b"theta,omega\n0,0\n1,1\n"[..], &focus.certificate.system.states).unwrap();
    let trajectory = Trajectory::read(log, &file.runtime()).ok();
    let error = refusal(one, PlotOptions { trajectory, ..none() });
    assert!(matches!(error, PlotError::StateLength { given: 2, wanted: 3 }));
}

#[test]
fn a_landscape_that_does_not_fit_is_refused() {
    let certificate = unit_ball(FOCUS, None);
    let grid = Grid { ranges: vec![[-2.0, 2.0]; 2], side: 3, phi: vec![f64::NAN; 9], phi_dot: vec![1.0; 9] };
    let whole = Landscape { network: certificate.network, anchor: Vec::new(), grid, regions: Vec::new() };
    assert!(whole.figure(&certificate.system).encode(Format::Svg).is_ok());
    let three = SystemFile::parse(THREE).unwrap().system;
    assert!(matches!(whole.figure(&three).encode(Format::Svg), Err(PlotError::ForeignLandscape { .. })));
    let harms: [fn(&mut Landscape); 5] = [
        |landscape| landscape.grid.side = usize::MAX,
        |landscape| landscape.grid.phi.clear(),
        |landscape| landscape.grid.ranges[0] = [f64::NAN; 2],
        |landscape| landscape.network.scale.clear(),
        |landscape| landscape.network.layers = vec![vec![Vec::new()]],
    ];
    for harm in harms {
        let mut landscape = whole.clone();
        harm(&mut landscape);
        let refusal = landscape.figure(&certificate.system).encode(Format::Svg);
        assert!(matches!(refusal, Err(PlotError::ForeignLandscape { .. })));
    }
}

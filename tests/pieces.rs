//! A proof in pieces, and their receipts.

use crate::common::Folder;
use crate::soundness::twins::twins;
use roacert_verifier::{Budget, Outcome, Piece, combine, verify_piece};

fn receipts(folder: &Folder, certificate: &str, count: usize) -> Vec<String> {
    let prove = |number| {
        let (name, piece) = (format!("{certificate}-{number}-{count}.json"), format!("{number}/{count}"));
        let run = folder.run(&["verify", certificate, "--piece", &piece]).exits(0);
        assert!(!run.stdout.contains("proved"));
        folder.write(&name, run.stdout);
        name
    };
    (1..=count).map(prove).collect()
}

#[test]
fn only_one_receipt_for_each_piece_makes_a_proof() {
    let folder = Folder::new();
    ["pendulum", "quartic"].into_iter().for_each(|name| _ = folder.copy(&format!("certs/{name}.cert")));
    let (own, fewer) = (receipts(&folder, "pendulum.cert", 3), receipts(&folder, "pendulum.cert", 2));
    let foreign = receipts(&folder, "quartic.cert", 3);
    let combine =
        |last: &[&str]| folder.run(&[&["verify", "pendulum.cert", "--combine", &own[2], &own[0]], last].concat());

    let whole = combine(&[&own[1]]).exits(0).stdout;
    assert!(whole.starts_with("proved: a basin for pendulum") && whole.contains("trusts that each receipt"), "{whole}");
    assert_eq!(combine(&[&own[1], "--json"]).exits(0).json()["receipts"], 3);
    combine(&[]).exits(3).complains("no receipt for piece 2");
    combine(&[&own[1], &own[0]]).exits(2).complains("piece 1 has a second receipt");
    combine(&[&foreign[1]]).exits(2).complains("quartic.cert-2-3.json: a receipt is of another certificate");
    combine(&[&fewer[1]]).exits(2).complains("another number of pieces");
    combine(&[&own[1], "--level", "2"]).exits(2).complains("another certificate");
    let text = String::from_utf8(folder.read(&own[1])).unwrap();
    for (from, to, cause) in [
        ("\"tiling\": \"", "\"tiling\": \"0", "another tiling"),
        ("\"roacert\": \"", "\"roacert\": \"9", "another release"),
        ("\"piece\": 2", "\"piece\": 4", "another number of pieces"),
        (&text, "", "edited.json is no receipt"),
    ] {
        folder.write("edited.json", text.replace(from, to));
        combine(&["edited.json"]).exits(2).complains(cause);
    }
    for piece in ["0/3", "4/3", "1/5000", "1"] {
        folder.run(&["verify", "pendulum.cert", "--piece", piece]).exits(2).complains("write I/N");
    }
}

#[test]
fn some_piece_finds_a_violation_wherever_it_is() {
    for (index, count) in [2, 3, 7, 64].into_iter().cycle().take(12).enumerate() {
        let (x, y) = (0.6 * (index as f64).cos(), 0.6 * (index as f64).sin());
        let bump = format!("K*max(0, 1 - 1e4*((x - ({x}))^2 + (y - ({y}))^2))");
        let pair = twins("x y", &format!("dynamics = {{ x = '-x*(1 - {bump})', y = '-y*(1 - {bump})' }}"));
        for (k, is_true) in [(0.9, true), (1.1, false)] {
            let bytes = pair.certificate(k).to_bytes();
            // Neither the vector instructions nor the threads change the tiles.
            let budget = |number: u32| Budget { baseline_simd: number.is_multiple_of(2), ..Budget::default() };
            let prove = |number| verify_piece(&bytes, Piece::new(number, count).unwrap(), &budget(number));
            match (1..=count).map(prove).collect::<Result<Vec<_>, _>>() {
                Ok(receipts) => assert!(is_true && combine(&bytes, &receipts).unwrap().outcome == Outcome::Proved),
                Err(report) => assert!(!is_true && report.outcome != Outcome::Proved, "{report:?}"),
            }
        }
    }
}

//! `roacert report`

use crate::common::{FOCUS, Folder, unit_ball};

#[test]
fn a_report_has_the_results_the_reach_the_picture_and_the_hash() {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    folder.run(&["report", "van-der-pol.cert"]).exits(0);
    folder.run(&["report", "van-der-pol.cert"]).exits(0);
    let page = String::from_utf8(folder.read("van-der-pol.html")).unwrap();
    let hash =
        crate::common::Run::of(std::process::Command::new("sha256sum").arg(folder.path("van-der-pol.cert"))).stdout;
    for part in ["Proved: every", "<td>decrease</td>", "converges", "data:image/svg+xml", "<td>-2", &hash[..64]] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("hand-over rule is safe") && !page.contains("<script") && !page.contains("http"));
}

#[test]
fn a_false_certificate_gets_a_report_that_says_so_and_names_stay_text() {
    let folder = Folder::new();
    let text = FOCUS.replace("\"focus\"", "\"</title><script>\"").replace("\"-theta - omega\"", "\"theta - omega\"");
    folder.write("a.cert", unit_ball(&text, Some(0.25)).to_bytes());
    let page = folder.run(&["report", "a.cert", "-o", "-"]).exits(1).stdout;
    assert!(page.contains("NOT PROVED") && page.contains("REFUTED") && !page.contains("Final bounds"));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

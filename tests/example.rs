//! `roacert example`, and what all commands share.

use crate::common::{Folder, Run, repository, roacert};
use std::fs;

#[test]
fn every_shipped_system_is_listed_and_printed_as_it_is() {
    let folder = Folder::new();
    let list = folder.run(&["example"]).exits(0).stdout;
    let paths = fs::read_dir(repository("certs")).unwrap().map(|entry| entry.unwrap().path());
    let systems: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect();
    assert_eq!(list.lines().count(), systems.len());
    for (line, name) in list.lines().map(|line| (line, line.split(' ').next().unwrap())) {
        let text = fs::read_to_string(repository(&format!("certs/{name}.toml"))).unwrap();
        assert_eq!(folder.run(&["example", name]).exits(0).stdout, text);
        assert!(line.ends_with(&roacert::SystemFile::parse(&text).unwrap().description));
    }
}

#[test]
fn a_misspelt_example_gets_the_nearest_name() {
    Folder::new().run(&["example", "pendulm"]).exits(2).complains("did you mean `pendulum`?");
}

#[test]
fn zero_threads_are_refused() {
    Folder::new().run(&["example", "--threads", "0"]).exits(2).complains("--threads");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(roacert().arg("example").stdout(writer)).exits(0).stderr, "");
}

//! A faulty system file, through the commands. `model/tests/` has each fault's message.

use crate::common::Folder;

#[test]
fn a_loop_that_is_not_what_the_user_meant_is_bad_input() {
    for (name, place) in
        [("held-unused.toml", ":13:9: `u_sat` is held"), ("power-chain.toml", ":5:8: a chain of powers")]
    {
        let folder = Folder::new();
        folder.copy(&format!("tests/faults/{name}"));
        folder.run(&["certify", name, "-o", "a.cert"]).exits(2).complains(&format!("{name}{place}"));
        assert!(!folder.path("a.cert").exists());
    }
}

#[test]
fn a_bad_shape_or_an_unsorted_table_is_bad_input() {
    let head = "name = 'a'\nstates = [{ name = 'x', size = 2, range = [-1, 1] }]\n";
    let cases = [
        ("[1 2 3; 4 5 6] @ x", "a.toml:3:30: can't multiply a 2 by 3 matrix by a vector of 2"),
        (
            "interp(x, [0, 2, 1], [0, 1, 2])",
            "a.toml:3:15: the breakpoints of a table must increase, but 2 is followed by 1",
        ),
    ];
    for (rate, message) in cases {
        let folder = Folder::new();
        folder.write("a.toml", format!("{head}dynamics.x = '{rate}'"));
        folder.run(&["certify", "a.toml"]).exits(2).complains(message);
    }
}

#[test]
fn a_certificate_that_exports_other_gains_is_for_another_system() {
    let folder = Folder::new();
    folder.copy("tests/faults/gains.toml");
    folder.copy("tests/faults/gains-swapped.toml");
    folder.run(&["certify", "gains-swapped.toml", "--method", "quadratic", "-o", "a.cert"]).exits(0);
    folder.run(&["verify", "a.cert", "--system", "gains-swapped.toml"]).exits(0);
    folder.run(&["verify", "a.cert", "--system", "gains.toml"]).exits(1).complains("the parameter `kp` is `0.5`");
}

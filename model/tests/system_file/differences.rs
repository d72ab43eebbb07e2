//! Whether two systems are the same closed loop.

use crate::common::{SAMPLED, fault, system};
use roacert_model::system_file::differences;

#[test]
fn differences_are_those_of_the_loop() {
    let after = |old: &str, new: &str| {
        assert!(SAMPLED.contains(old));
        differences(&system(SAMPLED), &system(&SAMPLED.replace(old, new))).join("\n")
    };
    for (old, new) in [("tank", "vat"), ("force", "f"), ("k*x", "x*(6/3)"), ("0.5", "'1/2'"), ("k = 2", "k = 2\nj = 1")]
    {
        assert_eq!(after(old, new), "", "{new}");
    }
    let cases = [
        ("k = 2", "k = 2.0000000000000000000001", "the derivative of `x`"),
        ("\"-force\"", "\"force\"", "the derivative of `x` is `-(held(u) + x)` in the certificate, and `held(u) + x`"),
        ("sum = \"force\"", "sum = \"u\"", "the update of `sum`"),
        ("[0, 4]", "[0, 5]", "the range of `x` is [0, 4] in the certificate, and [0, 5] in the file"),
        ("[1, 3]", "[1, 4]", "the range of `load`"),
        ("[0, 4]", "[0, 4], unit = 'm'", "the unit of `x`"),
        ("sum", "total", "the states are"),
        ("<= 9", "<= 8", "only the file has the constraint `8 - "),
        ("\"force <= 9\"", "", "only the certificate has the constraint"),
        ("0.5", "0.25", "the period is"),
        ("\"u\" }", "\"force\" }", "the derivative of `x`"),
        ("\"u\" }]", "\"u\", range = [-8, 8] }]\ndelay = 1", "delay of 1 in the file"),
    ];
    for (old, new, expected) in cases {
        assert!(after(old, new).contains(expected), "{new}: {}", after(old, new));
    }
}

#[test]
fn a_name_that_both_have_must_have_one_value() {
    let (gains, swapped) = (fault("gains"), fault("gains-swapped"));
    let between = |certified: &str, file: &str| differences(&system(certified), &system(file));
    let expected = [
        "the parameter `kd` is `6` in the certificate, and `0.5` in the file",
        "the parameter `kp` is `0.5` in the certificate, and `6` in the file",
    ];
    assert_eq!(between(&swapped, &gains), expected);
    assert_eq!(between(&swapped, &gains.replace('k', "K")), expected);

    let with = |signals: &str| gains.replace("[signals]", &format!("[signals]\n{signals}"));
    let spare = "the signal `spare` is `x` in the certificate, and `v` in the file";
    assert_eq!(between(&with("spare = 'x'"), &with("spare = 'v'")), [spare]);
    assert_eq!(between(&with("spare = 'x'\nSpare = 'v'"), &with("spare = 'x'")), [""; 0]);
    assert_eq!(between(&with("g = [1, 2]"), &with("g = [2, 1]")).len(), 2);
    let moved = gains.replace("[parameters]", "[parameters]\nspare = 2");
    assert_eq!((between(&moved, &with("spare = 2")).len(), between(&moved, &with("spare = 3")).len()), (0, 1));

    let many = between(&with("g = 'np.zeros(100)'"), &with("g = 'np.ones(100)'"));
    assert_eq!((many.len(), many[40].as_str()), (41, "and 60 more"));
}

//! Vectors, matrices, tables and functions, through the commands.

use crate::common::{Folder, Run, unit_ball};
use roacert_verifier::Obligation::{self, Decrease, Defined};
use roacert_verifier::certificate::Claim;

/// Verifies the claim that the unit ball is a basin of `x' = rate`, for a state of `size` elements.
fn verify_unit_ball(size: usize, rate: &str) -> Run {
    let text =
        format!("name = 'twin'\nstates = [{{ name = 'x', size = {size}, range = [-2, 2] }}]\ndynamics.x = {rate:?}");
    let mut certificate = unit_ball(&text, None);
    if let Claim::Basin { epsilon, .. } = &mut certificate.claim {
        *epsilon = 1e-4;
    }
    let folder = Folder::new();
    folder.write("a.cert", certificate.to_bytes());
    folder.run(&["verify", "a.cert", "--json"])
}

/// With `K = sound` the claim is proved, so its failure at `obligation` with `K = unsound` is down to that number.
#[track_caller]
fn twins(size: usize, rate: &str, [sound, unsound]: [f64; 2], obligation: Obligation) {
    let [sound, unsound] = [sound, unsound].map(|k| verify_unit_ball(size, &rate.replace('K', &k.to_string())).json());
    assert_eq!(sound["result"], "proved", "{rate}: {sound}");
    assert_ne!(unsound["result"], "proved", "{rate}");
    assert_eq!(unsound["obligation"], obligation.to_string(), "{rate}: {unsound}");
}

/// V falls on the unit ball just if K is above the greatest value of f there.
#[test]
fn each_function_is_proved_up_to_its_true_greatest_value_and_no_further() {
    let cases = [
        (1, "asin(x/2)", 0.5f64.asin()),
        (1, "acos(x/2)", (-0.5f64).acos()),
        (1, "sinh(x)", 1f64.sinh()),
        (1, "cosh(x)", 1f64.cosh()),
        (1, "sigmoid(3*x)", 1.0 / (1.0 + (-3f64).exp())),
        (1, "sigmoid(2000*(x - 0.5))", 1.0),
        (1, "relu(x - 0.5)", 0.5),
        (1, "-deadzone(x, 0.25)", 0.75),
        (1, "sec(x) + cot(x + 1.5)/csc(x + 1.5)", 1f64.cos().recip() + 0.5f64.cos()),
        (1, "log10(9 + x) + log2(Max(1, Abs(4*x)))", 3.0),
        (1, "interp(x, [0.6, 0.6001, 0.6002], [0, 1, 0])", 1.0),
        (1, "interp(x, [-0.5, 0.25, 0.5], [0.25, 0, 1])", 1.0),
        (1, "interp1([-1.5, 0, 3], [3, 0, 1], x)", 2.0),
        (1, "interp1([0, 0.25, 0.5], [0, 0, 1], x, 'linear', 'extrap')", 3.0),
        (2, "hypot(x[0], 2 + x[1])", 3.0),
        (2, "norm(x - [3; 4])", 6.0),
        (2, "interp(x[0], x[1], [0.5, 0.501, 0.502], [-0.302, -0.301, -0.3], [0 0 0; 0 1 0; 0 0 0])", 1.0),
        (2, "interp2([-2, 2], [-2, 2], [4 -4; -4 4], x(1), x(2))", 0.5),
        (2, "x' @ [1 4; 0 1] @ x", 3.0),
        (3, "cross(x, [1, 2, 2])[0]", 8f64.sqrt()),
    ];
    for (size, f, greatest) in cases {
        twins(size, &format!("x*({f} - K)"), [1.001 * greatest, 0.999 * greatest], Decrease);
    }
}

#[test]
fn a_set_is_proved_only_within_each_domain() {
    for f in ["asin(K*x)", "acos(K*x)", "interp1([-1/K, 2], [0, 1], x)", "interp2([-2, 2], [-2, 1/K], eye(2), x, x)"] {
        twins(1, &format!("x*({f} - 4)"), [0.999, 1.001], Defined);
    }
    twins(2, "-x + [0 0; 0 0] @ sqrt(1 + K*x)", [0.999, 1.001], Defined);
}

const CART: &str = r#"name = "cart"
states = [{ name = "x", range = [[-1, 1], [-3, 3]], unit = ["m", "m/s"] }]
constraints = ["abs(x) <= [0.9, 2.5]"]

[parameters]
A = "[0 1; 2 -0.5]"
B = [[0], [1]]
K = [6, 2.5]

[signals]
u = "interp(-K @ x, [-6, -2, 2, 6], [-4, -2, 2, 4])"
drag = "0.1*[0, asin(x[1]/4) + sinh(x[0]/2) + deadzone(x[1], 1) + sigmoid(x[1]) - 0.5]"

[dynamics]
x = "A @ x + B*u - drag"
"#;

#[test]
fn the_elements_of_vectors_have_names_in_every_command() {
    let folder = Folder::new();
    folder.write("cart.toml", CART);
    folder.run(&["certify", "cart.toml", "--method", "quadratic"]).exits(0);
    folder.run(&["verify", "cart.cert", "--system", "cart.toml"]).exits(0);

    let summary = folder.run(&["inspect", "cart.cert", "--json"]).exits(0).json();
    assert_eq!([&summary["states"][1]["name"], &summary["states"][1]["unit"]], ["x_1", "m/s"]);
    assert_eq!(summary["states"][1]["derivative"], "2*x_0 + -0.5*x_1 + u - drag_1");
    assert_eq!([&summary["parameters"]["A_1_0"], &summary["parameters"]["K_1"]], [2.0, 2.5]);

    folder.write("inside.csv", "x_1,x_0\n-0.5,0.2\n");
    folder.write("outside.csv", "x_1,x_0\n0,0.95\n");
    folder.run(&["check", "cart.cert", "--states", "inside.csv"]).exits(0);
    folder.run(&["check", "cart.cert", "--states", "outside.csv"]).exits(1);

    let exported = |format: &str, name: &str| {
        folder.run(&["export", "cart.cert", "--format", format, "-o", name]).exits(0);
        String::from_utf8(folder.read(name)).unwrap()
    };
    let header = exported("c", "cart.h");
    assert!(
        header.contains("#define CART_STATE_X_1 1") && header.contains("#define CART_PARAMETER_K_1 2.5"),
        "{header}"
    );
    assert!(exported("smt2", "cart.smt2").contains("State 1 is x_1"));
}

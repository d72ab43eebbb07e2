//! Vectors and matrices: MATLAB's spellings, what is refused, and vectors as states. `numpy.rs` has NumPy's.

use crate::common::{is_refused, motions, system, values, with_signal};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::SystemFile;
use roacert_model::system_file::{differences, expression_text};

const PARAMETERS: &str = "A = [[1, 2], [3, 4]]\nB = '[5; 6]'\nK = [7, 8]\nW = '[1 2 3; 4 5 6]'\nv = '[1 2 3]'\nT = 2";

/// The names and values of the elements of `f` at x = 10 and y = 20.
#[track_caller]
fn elements(f: &str) -> String {
    let system = system(&with_signal(PARAMETERS, f));
    let text = |signal: &roacert_model::system::Named| {
        format!("{}={}", signal.name.replace(['f', '_'], ""), values(&system, &[signal.node], &[10.0, 20.0])[0])
    };
    system.signals.iter().map(text).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_matrix_may_be_pasted_in_any_usual_form() {
    let forms = [
        "[[1, -2], [-3, 0.5]]",
        "[1 -2; -3 0.5]",
        "[1, -2; -3, 0.5;]",
        "[1 -2\n -3 .5]",
        "[\n  1 -2;\r\n  -3 5e-1\n]",
        "[1 ...\n -2; -3 1/2]",
        "[[ 1.  -2. ]\n [-3.   0.5]]",
        "[[ 1.e+00\n  -2.e+00]\n [-3.e+00  5.e-01]]",
        "array([[ 1. , -2. ],\n       [-3. ,  0.5]], dtype=float32)",
        "np.array([\n  [1, -2],\n  [-3, 0.5],\n])",
        "Matrix([[1, -2], [-3, 1/2]])",
        "[1 -3; -2 0.5]'",
        "[[1; -3] [-2; 0.5]]",
        "[2 - 1 (-2); -(1 +2) 1 / 2]",
        "[1 −2; −3 0.5]",
    ];
    for form in forms {
        assert_eq!(elements(form), "00=1 01=-2 10=-3 11=0.5", "{form}");
    }
}

#[test]
fn matlab_s_operations_give_matlab_s_results() {
    let cases = [
        ("v(1)", "=1"),
        ("v(end)", "=3"),
        ("v(2:end)", "0=2 1=3"),
        ("v(1:T)", "0=1 1=2"),
        ("W(2, 1)", "=4"),
        ("W(:, 2)", "0=2 1=5"),
        ("W(end, 2:3)", "0=5 1=6"),
        ("B(2) + K(1, 2)", "=14"),
        ("B' @ A @ B", "=319"),
        ("K @ K'", "=113"),
        ("K' @ K", "00=49 01=56 10=56 11=64"),
        ("A - B @ K", "00=-34 01=-38 10=-39 11=-44"),
        ("A .* K", "00=7 01=16 10=21 11=32"),
        ("A .* K'", "00=7 01=14 10=24 11=32"),
        ("W .* (A @ K)", "00=23 01=46 02=69 10=212 11=265 12=318"),
        ("A @ [x, y] + B*(K @ [x; y])", "0=1200 1=1490"),
        ("B @ x", "0=50 1=60"),
        ("2.^(A - 1) + A.^T ./ A", "00=2 01=4 10=7 11=12"),
        ("[A B; K x]", "00=1 01=2 02=5 10=3 11=4 12=6 20=7 21=8 22=10"),
        ("[K, x]", "0=7 1=8 2=10"),
        ("[B; x]", "0=5 1=6 2=10"),
        ("[zeros(1, 2) ones(1, 1)] @ eye(3)", "0=0 1=0 2=1"),
        ("max(v, 2)", "0=2 1=2 2=3"),
        ("diag(B(:))", "00=5 01=0 10=0 11=6"),
        ("K(:)' @ K(:)", "=113"),
        ("transpose(A) @ B", "0=23 1=34"),
        ("dot(B, K)", "=83"),
        ("Matrix([x, y]).T @ K", "=230"),
        ("interp(K, [0, 10], [0, 20])", "0=14 1=16"),
    ];
    for (f, expected) in cases {
        // `2.^x` is an exponential, and so is rounded.
        let rounded = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            format!("{name}={}", value.parse::<f32>().unwrap())
        };
        assert_eq!(elements(f).split(' ').map(rounded).collect::<Vec<_>>().join(" "), expected, "{f}");
    }
}

#[test]
fn what_numpy_and_matlab_read_differently_is_refused() {
    let cases = [
        ("A§*A", "write `@` for the matrix product, or `.*`"),
        ("-K§*[x, y]", "write `@`"),
        ("K§/A", "write `./`"),
        ("A§^2", "write `A @ A`"),
        ("A§**-1", "write `A @ A`"),
        ("2§^A", "write `A @ A`"),
        ("K§^T @ B", "write a transpose as `x.T`"),
        ("K§.^B'", "write `(a.^b)'`"),
        ("A §+ A @ K", "by rows or by columns"),
        ("K §+ B", "by rows or by columns"),
        ("A @ K §+ B'", "by rows or by columns"),
        ("§clamp(A @ K, B, [[1, 2]])", "by rows or by columns"),
        ("§[K, K]", "NumPy would stack these arrays"),
        ("§[[1 2] [3 4]]", "a `,` or a line break"),
        ("[x §-y, 1]", "write a difference as `a - b`"),
        ("[[x §-y], [1 -y]]", "write a difference as `a - b`"),
        ("[0,5 §1,5]", "decimals with a point"),
        ("[x\n §- y]", "may start a row or continue one"),
        ("§np.max(K, 0)", "an axis"),
        ("§zeros(3)", "`np.zeros(n)` or `zeros(n, n)`"),
        ("§diag(B)", "write `diag(v(:))`"),
        ("A §.* K(:)", "by rows or by columns"),
        ("§transpose(K) @ K", "write `x'` or `x.T`"),
        ("§sum(A)", "must be a vector"),
        ("§dot(A, A)", "multiply matrices with `@`"),
        ("§A(3)", "takes two indices"),
        ("v§[3]", "runs from 0 to 2"),
        ("v§[1:4]", "runs from 0 to 2"),
        ("§v(0)", "runs from 1 to 3"),
        ("§v(-1)", "runs from 1 to 3"),
        ("v[0:3§:2]", "no step"),
        ("§v_1", "`v[0]` or `v(1)`"),
    ];
    for (f, cause) in cases {
        is_refused(&with_signal(PARAMETERS, f), cause);
    }
}

#[test]
fn bad_shapes_are_refused() {
    let cases = [
        ("W §@ K", "can't multiply a 2 by 3 matrix by a vector of 2"),
        ("x §@ A", "scale by a number with `*`"),
        ("v §+ K", "a vector of 3 and a vector of 2"),
        ("A §- W", "the shapes don't match"),
        ("§[1 2; 3]", "the first has 2 columns, and row 2 has 1"),
        ("§[[1, 2], [3]]", "the rows differ"),
        ("§[B K]", "their heights differ"),
        ("[§[[1]]]", "at most two dimensions"),
        ("§[]", "at least one element"),
        ("§[1, 2", "never closed"),
        ("[2§x]", "an operator is missing"),
        ("[1 2 §... 9]", "may be left out"),
        ("[[1 2]\n §...\n [3 4]]", "may be left out"),
        ("v§[x]", "a constant whole number"),
        ("v§[0.5]", "a constant whole number"),
        ("v§[1:1]", "is empty"),
        ("v§[0, 0]", "takes one index"),
        ("§cross(K, v)", "two vectors of 3"),
        ("§max(x)", "takes a vector"),
        ("§eye(0)", "at least 1"),
    ];
    for (f, cause) in cases {
        is_refused(&with_signal(PARAMETERS, f), cause);
    }
    is_refused(&with_signal("A = §[[1, 2], [3]]", "x"), "the rows differ");
    is_refused(&with_signal("A = §[[[1]]]", "x"), "at most two dimensions");
    is_refused(&with_signal("K = [1, 2]\n§K_1 = 3", "x"), "both `K` and `K_1` would give the name `K_1`");
}

#[test]
fn a_product_drops_a_zero_only_where_the_other_factor_is_always_defined() {
    let texts = |f: &str| {
        let system = system(&with_signal("", f));
        system.signals.iter().map(|signal| expression_text(&system, signal.node)).collect::<Vec<_>>()
    };
    assert_eq!(texts("[0 1 0; 2 0 0] @ [x; sin(y); 1/x]"), ["sin(y) + 0*(1/x)", "2*x + 0*(1/x)"]);
    assert_eq!(texts("[0; 1]*(x/2)"), ["0", "x/2"]);
    assert_eq!(texts("0*[x/(1 - 1), sqrt(x), ln(x)]"), ["0*(x/(1 - 1))", "0*sqrt(x)", "0*ln(x)"]);
}

#[test]
fn any_jumble_of_array_syntax_gives_a_valid_system_or_a_place() {
    let pieces = "A A B K W v x 1 2 -1 [ [ ] ] ( ) ) , , ; : ' .T @ * .* .^ + - end [1] [:,0] (1) (:) [1;2] [[3]] ... \
                  diag( dot( outer( max( eye( interp( interp1( Matrix( concatenate([ np.zeros( 'linear' dtype=";
    let pieces: Vec<&str> = pieces.split(' ').chain([" ", " ", "\n"]).collect();
    let (mut random, mut accepted) = (Pcg64Mcg::seed_from_u64(1), 0);
    for _ in 0..40_000 {
        let jumble: String = (0..random.random_range(1..7)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let jumble = if random.random() { format!("[{jumble}]") } else { jumble };
        match SystemFile::parse(&with_signal(PARAMETERS, &jumble)) {
            Ok(file) => accepted += file.system.validate().map(|()| 1).expect(&jumble),
            Err(error) => assert!(error.position.is_some(), "{jumble}"),
        }
    }
    assert!(accepted > 1000, "only {accepted} got past the parser");
}

const VECTORS: &str = r#"name = "a"
states = [
  { name = "x", range = [[-1, 1], [-2, 2]], unit = ["m", "m/s"], equilibrium = [0.5, 0] },
  { name = "z", size = 2, range = ["-limit", 5], unit = "N" },
]
constraints = ["abs(u) <= limit"]
[parameters]
limit = [3, 4]
K = [[2, 3], [0, 1]]
m = { size = 2, range = [1, 2] }
m0 = { range = [3, 4] }
[signals]
u = "z - K @ x"
[dynamics]
x = ["x[1] + u[0]/m0", "u[1]/m[1] + m[0]"]
[updates]
z = "z/2"
[sampling]
period = 0.1
held = [{ name = "u", range = [[-6, 6], [-7, 7]] }]
"#;

const SCALARS: &str = r#"name = "a"
states = [
  { name = "x_0", range = [-1, 1], unit = "m", equilibrium = 0.5 },
  { name = "x_1", range = [-2, 2], unit = "m/s" },
  { name = "z_0", range = [-3, 5], unit = "N" },
  { name = "z_1", range = [-4, 5], unit = "N" },
]
constraints = ["abs(u_0) <= 3", "abs(u_1) <= 4"]
parameters = { limit_0 = 3, K_0_1 = 3, K_1_0 = 0, m_0.range = [1, 2], m_1.range = [1, 2], m0.range = [3, 4] }
signals = { u_0 = "z_0 - (2*x_0 + 3*x_1)", u_1 = "z_1 - x_1" }
dynamics = { x_0 = "x_1 + u_0/m0", x_1 = "u_1/m_1 + m_0" }
updates = { z_0 = "z_0/2", z_1 = "z_1/2" }
[sampling]
period = 0.1
held = [{ name = "u_0", range = [-6, 6] }, { name = "u_1", range = [-7, 7] }]
"#;

#[test]
fn a_file_of_vectors_is_the_file_of_their_elements() {
    for delay in ["delay = 0", "delay = 1"] {
        let [vectors, scalars] = [VECTORS, SCALARS].map(|text| SystemFile::parse(&format!("{text}{delay}")).unwrap());
        assert_eq!(differences(&vectors.system, &scalars.system), [""; 0]);
        assert_eq!(vectors.guess, scalars.guess);
        let names: Vec<_> = vectors.system.constants.iter().map(|constant| &constant.name).collect();
        assert_eq!(names, ["K_0_0", "K_0_1", "K_1_0", "K_1_1", "limit_0", "limit_1"]);
    }
}

#[test]
fn a_state_is_a_column_and_one_element_needs_no_index() {
    let text = "name = 'a'\nstates = [{ name = 'x', size = 2, range = [-1, 1] }]\nsignals.u = '-[[2, 3]] @ x'
        dynamics.x = \"(x @ x')[:, 0] + [[0], [1]] @ u\"\nsampling = { period = 1, held = ['u'] }";
    assert_eq!(motions(&system(text)), ["x_0^2 + 0", "x_1*x_0 + held(u)"]);
}

#[test]
fn faults_of_declarations() {
    let cases = [
        ("size = 2, range = [\"-", "size = §0, range = [\"-", "`size` is the number"),
        ("\"z\", size = 2", "§\"z\", size = 200", "counting each element"),
        ("[\"m\", \"m/s\"]", "§[\"m\"]", "`x` has 2 elements, but this lists 1 units"),
        ("[[-1, 1], [-2, 2]]", "[[-1, 1], §[2, -2]]", "the range of `x_1` is empty"),
        ("[0.5, 0]", "§[0.5, 0, 0]", "a number or a vector of 2, not a vector of 3"),
        ("[0.5, 0]", "§[0.5, 3]", "the equilibrium of `x_1`"),
        ("\"z/2\"", "\"§0\"", "the state `z` is a vector of 2, but this is a number"),
        ("\"z/2\"", "\"§z'\"", "but this is a 1 by 2 matrix"),
        ("\"u\", range = [[-6, 6], ", "§\"u\", range = [", "describes 1 elements, but the signal `u` is a vector of 2"),
        ("period = 0.1", "period = \"§limit\"", "must be a number, but is a vector of 2"),
        ("\"abs(u) <= limit\"", "\"§abs(u) <= [1, 2, 3]\"", "the shapes don't match"),
    ];
    for (old, new, cause) in cases {
        assert!(VECTORS.contains(old), "{old}");
        is_refused(&VECTORS.replacen(old, new, 1), cause);
    }
}

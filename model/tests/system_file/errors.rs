//! Each fault in a system file gets its cause, its mend and its place.

use crate::common::is_refused;
use roacert_model::SystemFile;
use roacert_model::limits::{MAX_NODES, MAX_STATES};
use roacert_model::system_file::MAX_FILE_BYTES;

const GOOD: &str = r#"name = "pendulum"
states = [
  { name = "theta", range = [-3, 3] },
  { name = "omega", range = [-8, 8] },
]
[parameters]
gain = 2
[signals]
torque = "-gain*theta"
[dynamics]
theta = "omega"
omega = "sin(theta) + torque"
"#;

/// Replaces `old` by `new`, in which `§` marks where the error must point.
#[track_caller]
fn refused(old: &str, new: &str, cause: &str) {
    assert!(GOOD.contains(old), "{old}");
    is_refused(&GOOD.replacen(old, new, 1), cause);
}

#[test]
fn a_message_shows_the_line() {
    let error = SystemFile::parse(&GOOD.replace("+ torque", "+ torqeu")).unwrap_err();
    let expected = r#"line 12, column 23: unknown name `torqeu`; did you mean `torque`?
   12 | omega = "sin(theta) + torqeu"
      |                       ^^^^^^"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn faults_of_structure() {
    refused(GOOD, "§# nothing", "the file is empty");
    refused("name", "```toml\nname", "code fence");
    refused("[parameters]", "[§paramters]", "did you mean `parameters`?");
    refused("range = [-3", "§rnage = [-3", "did you mean `range`?");
    refused("name = \"pendulum\"\n", "§", "needs the key `name`");
    refused("\"theta\", range = [-3, 3]", "§\"theta\"", "needs a `range`");
    refused("8] },", "8] },\n  { name = §\"z\", range = [0, 1] },", "`z` has no derivative");
    refused("theta = \"omega\"", "§thetta = \"omega\"", "did you mean `theta`?");
    refused("-gain*theta\"", "§a\"\na = \"1 + torque\"", "circular definition: a -> torque -> a");
    refused("gain = 2", "gain = \"2*§gain\"", "circular definition: gain -> gain");
    refused("gain = 2", "gain = 2\n§theta = 1", "defined twice");
    refused("gain = 2", "gain = 2\n§gain = 3", "defined once");
    refused("gain = 2", "§pi = 3.14", "built in");
    refused("gain = 2", "§gain = \"omega\"", "move it to [signals]");
    refused("gain = 2", "gain = [1, 2]", "{ range = [low, high] }");
    refused("gain = 2", "gain = { range = [1, 2], §nominal = 1.5 }", "unknown key `nominal`");
    refused("gain = 2", "gain = 2\n§constraints = [\"theta >= 0\"]", "before the first [table]");
    refused("gain = 2", "gain = [1 2; 3 4]", "a pasted matrix in quotes");
    refused("name = \"theta\"", "name = §\"theta dot\"", "can't be a name");
}

#[test]
fn faults_of_numbers() {
    refused("[-3, 3]", "§[3, -3]", "is empty");
    refused("[-3, 3]", "§[-3,5, 3,5]", "decimals are written with a point");
    refused("[-3, 3]", "§[-1e39, 3]", "too wide");
    refused("[-3, 3]", "§[1, 1.00000001]", "too narrow");
    refused("[-3, 3]", "[§-inf, 3]", "must be finite");
    refused("[-3, 3]", "[-3, \"§omega\"]", "must be a constant");
    refused("[-3, 3]", "[-3, 3], equilibrium = §4", "outside its range");
    refused("gain = 2", "gain = \"§1/0\"", "no finite value");
    refused("gain = 2", "gain = §1e999", "1e300");
    refused("gain = 2", "gain = §true", "not this boolean");
    refused("gain = 2", "gain = pi/3", "put an expression in quotes");
    refused("gain = 2", "gain = 2,5", "write a number like `0.5`");
    refused("gain = 2", "gain = −2", "a plain `-`");
    refused("gain = 2", "μ = 2", "in quotes");
    refused("gain = 2", "gain =\u{a0}2", "no-break spaces");
    refused("\"pendulum\"", "“pendulum”", "curly quotes");
}

#[test]
fn faults_of_expressions() {
    let cases = [
        ("2§theta", "`2*x`"),
        ("gain §theta", "`2*x`"),
        ("§gain(theta + 1)", "`gain*(...)`"),
        ("§sin theta", "needs brackets"),
        ("§sin^2 * theta", "needs brackets"),
        ("theta§²", "`x^2`"),
        ("0§,5*theta", "with a point"),
        ("theta§[0]", "no elements to index"),
        ("§|theta|", "abs(x)"),
        ("theta§;", "remove it"),
        ("§Sin(theta)", "did you mean `sin`?"),
        ("§e^theta", "exp(x)"),
        ("sin(§t)", "can't depend on time"),
        ("§minimum(1, 2, theta)", "takes 2 arguments, not 3"),
        ("§deadzone(theta)", "takes 2 or 3 arguments, not 1"),
        ("§Derivative(theta(t), t)", "name it as a state"),
        ("§E*theta", "exp(x)"),
        ("§sat(theta)", "clamp(x, low, high)"),
        ("theta§'", "a derivative can't be read"),
        ("§clamp(theta, 1, -1)", "wrong order"),
        ("§(theta", "never closed"),
        ("theta§)", "closes nothing"),
        ("theta +§", "ends where"),
    ];
    for (expression, cause) in cases {
        refused("-gain*theta", expression, cause);
    }
    refused("states", "constraints = [\"theta §> 1\"]\nstates", "`>=` or `<=`");
    refused("states", "constraints = [\"§theta - 1\"]\nstates", "compares two expressions");
}

#[test]
fn faults_of_sampling() {
    let cases = [
        ("period = §0\nheld = ['torque']", "positive"),
        ("period = 1\nheld = [§'torq']", "did you mean `torque`?"),
        ("period = 1\nheld = ['torque', §'torque']", "held twice"),
        ("period = 1\nheld = ['torque']\ndelay = §5", "4"),
        ("period = 1\nheld = [§'torque']\ndelay = 1", "needs a `range`"),
        ("period = 1\nheld = [{ name = §'torque', equilibrium = 1 }]", "without a delay"),
        ("period = 1", "nothing is sampled"),
        ("period = 1\n[updates]\n§theta = 0", "has a derivative already"),
    ];
    for (table, cause) in cases {
        refused("[signals]", &format!("[sampling]\n{table}\n[signals]"), cause);
    }
    refused("[dynamics]\ntheta = \"omega\"", "[updates]\n§theta = 0\n[dynamics]", "needs a [sampling] table");
}

#[test]
fn limits_are_refused() {
    let repeated = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let states = repeated(MAX_STATES - 1, |i| format!("{{ name = 'x{i}', range = [0, 1] }},"));
    refused("states = [", &format!("states = [{states}"), &format!("at most {MAX_STATES} states"));
    refused("gain = 2", &repeated(7, |i| format!("p{i}.range = [0, 1]\n")), "at most 6 ranged parameters");
    refused(
        "gain = 2",
        &format!("gain = 2\n§p = 'np.zeros({MAX_NODES})'"),
        &format!("at most {MAX_NODES} parameters and"),
    );
    refused("gain = 2", "gain = '§zeros(100000, 100000)'", &format!("at most {MAX_NODES} elements"));
    for opening in ["(", "-", "sin(", "2^", "[1, ", "x[", "x("] {
        refused("-gain*theta", &(opening.repeat(100_000) + "1"), "nested at most 100 deep");
    }
    for terms in [MAX_NODES, 3 * MAX_NODES] {
        refused("-gain*theta", &("theta+".repeat(terms) + "1"), &format!("at most {MAX_NODES} distinct"));
    }
    refused("-gain*theta", "theta§^9^9", "between -1024 and 1024");
    refused("gain = 2", &format!("gain = 0.{}", "7".repeat(101)), "100 significant digits");
    refused("gain = 2", &format!("gain = {}", "[".repeat(100_000)), "not valid TOML");
    refused("pendulum", &"n".repeat(201), "at most 200 bytes");
    refused("gain = 2", &"#".repeat(MAX_FILE_BYTES), "at most 16 MiB");
}

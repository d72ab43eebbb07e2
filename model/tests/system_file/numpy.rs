//! Random array expressions, with NumPy as the oracle. Whatever both read must have one shape and one value.

use crate::common::{agree, values, with_signal};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::SystemFile;
use std::io::{Seek, Write};
use std::process::Command;

/// Both TOML and Python.
const ARRAYS: &str = "A = [[1.5, -2.0], [0.0, 4.0]]
B = [[0.5], [1.0]]
K = [7.0, -0.25]
R = [[2.0, 3.0, 5.0]]
W = [[1.0, 2.5, -3.0], [4.0, 0.75, 6.0]]
v = [0.125, -2.0, 3.5]";

const LEAVES: [&str; 10] = ["A", "B", "K", "R", "W", "v", "x", "2.5", "np.array([x, y])", "np.array([[x, 1], [2, y]])"];

/// `#` stands for an operand.
const FORMS: &str =
    "(# + #); (# - #); (# * #); (# / 4); (# @ #); (# @ #); (# @ #); (-#); (#)**2; (#).T; (#)[0]; (#)[-1]
    (#)[1:]; (#)[:-1]; (#)[0, 1]; (#)[:, 1]; (#)[1, :2]; (#)[0:1, 1:]; np.multiply(#, #); np.divide(#, 2 + np.sin(#))
    np.matmul(#, #); np.maximum(#, #); np.clip(#, -3, np.abs(#)); np.hypot(#, #); np.tanh(#); np.sum(#); np.max(#)
    np.linalg.norm(#); np.dot(#, #); np.cross(#, #); np.outer(#, #); np.diag(#); np.transpose(#); np.eye(2)
    np.ones(3); np.zeros((2, 3)); np.concatenate((#, #)); np.array([#, #]); np.interp(#, [-1, 0, 2], [3, 1, 2])";

/// Prints each line's elements as `name=value`, or nothing where NumPy refuses it. It also prints nothing where
/// NumPy makes a square of a vector and a column, which the reader pairs element by element, as MATLAB does.
const ORACLE: &str = "
import ast, sys, warnings
import numpy as np
warnings.simplefilter('error')
names = {}
exec(sys.argv[1], {}, names)
names = {name: np.array(value) for name, value in names.items()} | {'np': np, 'x': np.float64(0.3), 'y': -0.7}

def value(node):
    return np.asarray(eval(ast.unparse(node), names))

def pairs_a_vector_with_a_column(node):
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        shapes = [value(node.left).shape, value(node.right).shape]
    elif isinstance(node, ast.Call) and node.func.attr in ('multiply', 'divide', 'maximum', 'clip', 'hypot'):
        shapes = [value(argument).shape for argument in node.args]
    else:
        return False
    return any(len(shape) == 1 and shape[0] > 1 and (shape[0], 1) in shapes for shape in shapes)

for line in sys.stdin:
    tree = ast.parse(line, mode='eval')
    try:
        assert not any(map(pairs_a_vector_with_a_column, ast.walk(tree)))
        elements = np.ndenumerate(value(tree).squeeze())
    except Exception:
        elements = []
    print(*('_'.join(['f', *map(str, index)]) + f'={float(element)}' for index, element in elements))
";

fn random_expression(random: &mut Pcg64Mcg, forms: &[&str], depth: u32) -> String {
    if depth == 0 {
        return LEAVES.choose(random).unwrap().to_string();
    }
    let mut parts = forms.choose(random).unwrap().trim().split('#');
    let first = parts.next().unwrap().to_string();
    parts.fold(first, |text, part| {
        let shallower = random.random_range(0..depth);
        text + &random_expression(random, forms, shallower) + part
    })
}

#[test]
fn what_numpy_reads_too_has_numpy_s_value() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let forms: Vec<_> = FORMS.split([';', '\n']).collect();
    let read = |_| {
        let text = random_expression(&mut random, &forms, 3);
        SystemFile::parse(&with_signal(ARRAYS, &text)).ok().map(|file| (text, file.system))
    };
    let accepted: Vec<_> = (0..8000).filter_map(read).collect();
    let mut input = tempfile::tempfile().unwrap();
    accepted.iter().for_each(|(text, _)| writeln!(input, "{text}").unwrap());
    input.rewind().unwrap();
    let output = Command::new("python3").args(["-c", ORACLE, ARRAYS]).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut compared = 0;
    for ((text, system), line) in accepted.iter().zip(String::from_utf8(output.stdout).unwrap().lines()) {
        if line.is_empty() {
            continue;
        }
        assert_eq!(system.signals.len(), line.split(' ').count(), "{text}: {line}");
        for (name, expected) in line.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            let signal = system.signals.iter().find(|signal| signal.name == name).expect(text);
            let value = values(system, &[signal.node], &[0.3, -0.7])[0];
            assert!(agree(value, expected.parse().unwrap()), "{text}: {name} is {value}, not {expected}");
        }
        compared += 1;
    }
    assert!(compared > 3000, "only {compared} were compared");
}

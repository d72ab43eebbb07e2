//! The integer check and its supervisor as one C99 header. The runtime's own evaluator dictates each function, with this
//! writer as its machine, and the constants are the runtime's.

use super::constants::constants;
use super::source::{c_definitions, c_prefix, heading};
use super::{ExportError, Firmware, integer};
use crate::certificate::CertificateFile;
use roacert_runtime::integer::arithmetic::{
    Function, Machine, PRODUCT_SHIFT, ROOT_BITS, TOTAL_BITS, UNIT_BITS, WEIGHT_PADDING,
};
use roacert_runtime::integer::{Levels, Monitor, tanh};
use std::fmt::Display;

/// A header that needs only the C library's own headers. Its names start with `prefix`, by default the system's name.
pub fn plain_c(file: &CertificateFile, prefix: Option<&str>) -> Result<String, ExportError> {
    let (firmware, words) = (&Firmware::without_dynamics(file), integer::words(&file.as_read())?);
    let (monitor, prefix) =
        (Monitor::load(&words).map_err(|_| ExportError::NoIntegerForm)?, c_prefix(firmware, prefix)?);
    let ((v, rule), Levels { inside, reached, near, calm, rule: passed }) = (monitor.functions(), monitor.levels());
    let numbers = [
        ("UNIT_SHIFT", 31 - UNIT_BITS),
        ("WEIGHT_PADDING", WEIGHT_PADDING),
        ("PRODUCT_SHIFT", PRODUCT_SHIFT),
        ("SQUARE_SHIFT", 2 * ROOT_BITS - TOTAL_BITS),
        ("STEP_BITS", tanh::STEP_BITS),
        ("BULGE_BITS", tanh::BULGE_BITS),
    ];
    let levels = [
        ("LARGEST", tanh::LARGEST),
        ("INSIDE", inside),
        ("REACHED", reached),
        ("NEAR", near),
        ("CALM", calm),
        ("RULE", passed),
    ];
    let mut code = String::from_iter(numbers.map(|(name, number)| format!("#define PREFIX_INNER_{name} {number}\n")));
    code.extend(levels.map(|(name, level)| format!("#define PREFIX_INNER_{name} UINT32_C({level})\n")));
    code += include_str!("c/start.h");
    code += &(array("tanh_table", tanh::TABLE) + &array("exponents", monitor.exponents()));
    code += include_str!("c/operations.h");
    code += &(function("v", v) + include_str!("c/check.h"));
    if let Some(rule) = rule {
        code += &(array("errors", monitor.errors()) + &function("rule", rule) + include_str!("c/supervisor.h"));
    }
    // The user's own text is only in the definitions, which this leaves alone.
    let code =
        code.replace("prefix_", &format!("{}_", prefix.to_lowercase())).replace("PREFIX_", &format!("{prefix}_"));
    let mut definitions = c_definitions(constants(firmware)?, &prefix);
    let states = definitions
        .lines()
        .filter_map(|line| line.strip_prefix(&format!("#define {prefix}_STATE_"))?.split(' ').next());
    let exponent = |(state, exponent)| format!("#define {prefix}_EXPONENT_{state} ({exponent})\n");
    let exponents: String = states.zip(monitor.exponents()).map(exponent).collect();
    definitions += &format!("// As an integer, a state is its value times 2 to this power.\n{exponents}");
    let heading = heading(firmware);
    Ok(format!("{heading}\n#ifndef {prefix}_PLAIN_H\n#define {prefix}_PLAIN_H\n\n{definitions}\n{code}\n#endif\n"))
}

fn array(name: &str, words: impl IntoIterator<Item: Display>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| format!("{word},")).collect();
    let lines: String = words.chunks(8).map(|line| format!("    {}\n", line.join(" "))).collect();
    format!("\nstatic const int32_t prefix_inner_{name}[] PREFIX_INNER_FLASH = {{\n{lines}}};\n")
}

fn function(name: &str, function: &Function) -> String {
    let count = function.inputs.len();
    let mut writer = Writer { name, weights: Vec::new(), units: count + 1, statements: String::new() };
    function.evaluate(&mut writer, &Vec::from_iter(0..=count), ());
    let Writer { weights, units, statements, .. } = writer;
    let (ranges, weights) =
        (array(&format!("{name}_inputs"), function.inputs.as_flattened()), array(&format!("{name}_weights"), weights));
    format!(
        "{ranges}{weights}
// Beyond the ranges it is UINT32_MAX.
PREFIX_INNER_ONCE uint32_t prefix_inner_{name}(const int32_t *state) {{
    int32_t units[{units}];
    uint32_t total = 0;
    if (!prefix_inner_inputs(prefix_inner_{name}_inputs, state, units)) return UINT32_MAX;
{statements}    return total;
}}
"
    )
}

/// A unit is its index in the function's array, in which each layer follows the last.
struct Writer<'a> {
    name: &'a str,
    weights: Vec<i32>,
    units: usize,
    statements: String,
}

impl Machine for Writer<'_> {
    type Unit = usize;
    /// The arguments that give it.
    type Sum = String;
    type Total = ();

    fn sum(&mut self, bias: i32, weights: &[[i32; 2]], units: &[[usize; 2]]) -> String {
        let (row, first) = (self.weights.len(), units.first().map_or(0, |pair| pair[0]));
        self.weights.extend([bias].iter().chain(weights.as_flattened()));
        format!("prefix_inner_{}_weights + {row}, units + {first}, {}", self.name, 2 * weights.len())
    }

    fn tanh(&mut self, sum: String, shift: u32) -> usize {
        self.statements += &format!("    units[{}] = prefix_inner_neuron({sum}, {shift});\n", self.units);
        self.units += 1;
        self.units - 1
    }

    fn add_square(&mut self, (): (), sum: String, shift: u32) {
        self.statements += &format!("    total += prefix_inner_square({sum}, {shift});\n");
    }
}

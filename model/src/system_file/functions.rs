//! The functions of the language: their spellings, and what each stands for.

use super::tables::Beyond;
use crate::graph::{Binary, Unary};
use crate::names::suggestion;

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    Unary(Unary),
    /// An expression of the arguments `a`, `b` and `c`.
    Formula(&'static str),
    /// Folds the arguments, element by element.
    Fold(Binary),
    /// The same, for numbers only: NumPy's `max(x, 0)` takes an axis.
    FoldNumbers(Binary),
    /// Folds the elements of a vector.
    Reduce(Binary),
    Clamp,
    /// `a > b`, as 1 or 0.
    Above,
    Not,
    /// Whether all the arguments hold.
    All,
    /// `where(condition, a, b)`.
    Where,
    /// Each value with its condition, of which the last is true.
    Piecewise,
    /// NumPy's.
    Transpose,
    /// Without NumPy's prefix it may be MATLAB's, which turns a vector too.
    TransposeMatrix,
    Dot,
    Cross,
    Outer,
    Diagonal,
    Identity,
    /// An array of this one number.
    Filled(i64),
    /// SymPy's `Matrix`, which makes a column of a list.
    Matrix,
    Concatenate,
    /// `interp(x, xs, values)` or `interp(x, y, xs, ys, values)`.
    Interp,
    /// MATLAB's `interp1(xs, values, x)`.
    Interp1(Beyond),
    /// MATLAB's `interp2(xs, ys, values, x, y)`.
    Interp2,
}

/// Stands for any number of arguments above one.
const TWO_OR_MORE: usize = usize::MAX;

/// Each function's names (ours first, then those of NumPy, C, MATLAB and SymPy), its number of arguments and its
/// meaning. Each formula is an identity over the reals, and is undefined just where the function is.
const FUNCTIONS: &[(&[&str], usize, Function)] = &[
    (&["sin"], 1, Function::Unary(Unary::Sin)),
    (&["cos"], 1, Function::Unary(Unary::Cos)),
    (&["tan"], 1, Function::Formula("sin(a)./cos(a)")),
    (&["cot"], 1, Function::Formula("cos(a)./sin(a)")),
    (&["sec"], 1, Function::Formula("1./cos(a)")),
    (&["csc"], 1, Function::Formula("1./sin(a)")),
    // The half-angle form divides by 1 or more, so it holds at -1 and 1 too.
    (&["asin", "arcsin"], 1, Function::Formula("2*atan(a./(1 + sqrt(1 - a.^2)))")),
    (&["acos", "arccos"], 1, Function::Formula("pi/2 - asin(a)")),
    (&["atan", "arctan"], 1, Function::Unary(Unary::Atan)),
    (&["sinh"], 1, Function::Formula("(exp(a) - exp(-a))/2")),
    (&["cosh"], 1, Function::Formula("(exp(a) + exp(-a))/2")),
    (&["tanh"], 1, Function::Unary(Unary::Tanh)),
    // Unlike `1/(1 + exp(-a))`, this can't overflow.
    (&["sigmoid", "expit"], 1, Function::Formula("0.5 + 0.5*tanh(0.5*a)")),
    (&["softplus"], 1, Function::Unary(Unary::Softplus)),
    (&["exp"], 1, Function::Unary(Unary::Exp)),
    (&["ln", "log"], 1, Function::Unary(Unary::Ln)),
    (&["log"], 2, Function::Formula("ln(a)./ln(b)")),
    (&["log2"], 1, Function::Formula("ln(a)/ln(2)")),
    (&["log10"], 1, Function::Formula("ln(a)/ln(10)")),
    (&["sqrt"], 1, Function::Unary(Unary::Sqrt)),
    (&["hypot"], 2, Function::Formula("sqrt(a.^2 + b.^2)")),
    (&["pow", "power"], 2, Function::Formula("a.^b")),
    (&["abs", "fabs", "Abs"], 1, Function::Unary(Unary::Abs)),
    (&["min", "Min"], 1, Function::Reduce(Binary::Min)),
    (&["max", "Max"], 1, Function::Reduce(Binary::Max)),
    (&["min", "Min"], TWO_OR_MORE, Function::Fold(Binary::Min)),
    (&["max", "Max"], TWO_OR_MORE, Function::Fold(Binary::Max)),
    (&["minimum", "fmin"], 2, Function::Fold(Binary::Min)),
    (&["maximum", "fmax"], 2, Function::Fold(Binary::Max)),
    (&["clamp", "clip"], 3, Function::Clamp),
    (&["relu"], 1, Function::Formula("max(a, 0)")),
    (&["deadzone", "dead_zone"], 2, Function::Formula("a - clamp(a, -b, b)")),
    (&["deadzone", "dead_zone"], 3, Function::Formula("a - clamp(a, b, c)")),
    (&["deg2rad", "radians"], 1, Function::Formula("a*(pi/180)")),
    (&["rad2deg", "degrees"], 1, Function::Formula("a*(180/pi)")),
    (&["sign", "sgn"], 1, Function::Formula("(a > 0) - (a < 0)")),
    (&["copysign"], 2, Function::Formula("abs(a).*(1 - 2*(b < 0))")),
    (&["heaviside", "Heaviside"], 1, Function::Formula("heaviside(a, 0.5)")),
    (&["heaviside", "Heaviside"], 2, Function::Formula("(1 - b).*(a > 0) + b.*(a >= 0)")),
    (&["where"], 3, Function::Where),
    (&["Piecewise"], TWO_OR_MORE, Function::Piecewise),
    (&["logical_and", "And"], TWO_OR_MORE, Function::All),
    (&["logical_or", "Or"], 2, Function::Formula("~(~a & ~b)")),
    (&["logical_not", "Not"], 1, Function::Not),
    (&["atan2", "arctan2"], 2, Function::Formula(ATAN2)),
    (&["floor"], 1, Function::Unary(Unary::Floor)),
    (&["ceil", "ceiling"], 1, Function::Formula("-floor(-a)")),
    // The languages differ at a tie, where a proof covers both neighbours.
    (&["round", "rint"], 1, Function::Formula("floor(a + 0.5)")),
    (&["mod", "Mod"], 2, Function::Formula("a - b.*floor(a./b)")),
    (&["wrap", "wrap_angle", "wrapToPi"], 1, Function::Formula("a - 2*pi*floor(a/(2*pi) + 0.5)")),
    (&["Rational"], 2, Function::Formula("a/b")),
    (&["interp"], 3, Function::Interp),
    (&["interp"], 5, Function::Interp),
    (&["interp1"], 3, Function::Interp1(Beyond::Undefined)),
    (&["interp2"], 5, Function::Interp2),
    (&["multiply"], 2, Function::Fold(Binary::Mul)),
    (&["divide"], 2, Function::Fold(Binary::Div)),
    (&["matmul"], 2, Function::Formula("a @ b")),
    (&["transpose"], 1, Function::Transpose),
    (&["sum"], 1, Function::Reduce(Binary::Add)),
    (&["norm"], 1, Function::Formula("sqrt(sum(a.^2))")),
    (&["dot"], 2, Function::Dot),
    (&["cross"], 2, Function::Cross),
    (&["outer"], 2, Function::Outer),
    (&["diag"], 1, Function::Diagonal),
    (&["eye"], 1, Function::Identity),
    (&["zeros"], 1, Function::Filled(0)),
    (&["zeros"], 2, Function::Filled(0)),
    (&["ones"], 1, Function::Filled(1)),
    (&["ones"], 2, Function::Filled(1)),
    (&["concatenate"], TWO_OR_MORE, Function::Concatenate),
    (&["array", "asarray", "tensor"], 1, Function::Formula("a")),
    (&["Matrix"], 1, Function::Matrix),
];

/// Each half-angle form serves where its divisor is large. They meet at about 134 degrees, where no loop is likely to rest.
const ATAN2: &str = "where(b > -0.7*hypot(a, b), 2*atan(a./(hypot(a, b) + b)), \
    copysign(pi, a) - 2*atan(a./(hypot(a, b) - b)))";

/// Functions that the language lacks, and what to write instead.
const REFUSED: &[(&[&str], &str)] = &[
    (&["fmod", "rem", "remainder"], "write `mod(x, y)`, whose result has the sign of y, or `wrap(x)` for an angle"),
    (&["unwrap"], "it needs the past; make the angle a state, and give it a range of several turns"),
    (&["sind", "cosd", "tand"], "angles are in radians, so write `sin(deg2rad(x))`"),
    (&["inv", "pinv", "solve"], "write the inverse out"),
    (&["Derivative"], "a derivative can't be read; name it as a state or a signal"),
];

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Whether `name` is the constant pi.
pub(super) fn is_pi(name: &str) -> bool {
    matches!(unqualified(name), "pi" | "π")
}

/// Whether `name` is Euler's number. A bare `e` or `E` is likelier a parameter that someone forgot to define.
pub(super) fn is_e(name: &str) -> bool {
    name.ends_with(".e") || name.ends_with(".E")
}

/// Whether `name(...)` is a call, and so can't be an index.
pub(super) fn is_function(name: &str) -> bool {
    meanings(name).next().is_some() || refusal(name).is_some()
}

/// Whether NumPy puts the arguments in a second pair of brackets.
pub(super) fn takes_a_list(name: &str) -> bool {
    unqualified(name) == "concatenate" || (name.contains('.') && matches!(unqualified(name), "zeros" | "ones"))
}

fn meanings(name: &str) -> impl Iterator<Item = (usize, Function)> {
    let name = unqualified(name);
    FUNCTIONS.iter().filter(move |(names, ..)| names.contains(&name)).map(|&(_, count, function)| (count, function))
}

/// The message for a function that the language is known to lack.
pub(super) fn refusal(name: &str) -> Option<String> {
    let name = unqualified(name);
    REFUSED.iter().find(|(names, _)| names.contains(&name)).map(|(_, mend)| format!("there is no `{name}`: {mend}"))
}

/// The message for a call of what is neither a function nor a vector.
pub(super) fn unknown_function(name: &str) -> String {
    let name = unqualified(name);
    let hint = match name {
        "sat" | "saturate" => "; write `clamp(x, low, high)`".into(),
        _ => {
            let mut names: Vec<_> = FUNCTIONS.iter().map(|(names, ..)| names[0]).collect();
            names.dedup();
            suggestion(name, names)
        }
    };
    format!("unknown function `{name}`{hint} (a product is written `{name}*(...)`)")
}

/// What `name` means with `count` arguments and these options in quotes.
pub(super) fn find(name: &str, count: usize, options: &[&str]) -> Result<Function, String> {
    let fits = |&(wanted, _): &(usize, Function)| wanted == count || (wanted == TWO_OR_MORE && count >= 2);
    let Some((_, function)) = meanings(name).find(fits) else {
        let text =
            |(wanted, _): (usize, _)| if wanted == TWO_OR_MORE { "2 or more".into() } else { wanted.to_string() };
        let wanted = meanings(name).map(text).collect::<Vec<_>>().join(" or ");
        return Err(format!("`{name}` takes {wanted} argument{}, not {count}", if wanted == "1" { "" } else { "s" }));
    };
    let is_qualified = name.contains('.');
    match (function, options) {
        (Function::Interp1(_), ["linear", "extrap"]) => Ok(Function::Interp1(Beyond::Extended)),
        (Function::Interp1(_) | Function::Interp2, ["linear"]) => Ok(function),
        (Function::Interp1(_), [_, ..]) => {
            Err("the options of `interp1` are `'linear'` or `'linear', 'extrap'`".into())
        }
        (Function::Interp2, [_, ..]) => Err("the only option of `interp2` is `'linear'`".into()),
        (_, [_, ..]) => Err(format!("`{name}` takes no option in quotes")),
        (Function::Fold(op), _) if is_qualified && matches!(unqualified(name), "min" | "max") => {
            Ok(Function::FoldNumbers(op))
        }
        (Function::Transpose, _) if !is_qualified => Ok(Function::TransposeMatrix),
        (Function::Filled(_), _) if count == 1 && !is_qualified => Err(format!(
            "`{name}(n)` is a vector in NumPy and a matrix in MATLAB; write `np.{name}(n)` or `{name}(n, n)`"
        )),
        _ => Ok(function),
    }
}

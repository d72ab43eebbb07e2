//! The builder gives what the same file gives, and its errors name the item.

use crate::common::SAMPLED;
use roacert_model::SystemFile;
use roacert_model::system_file::{Item, SystemBuilder, Variable};

fn tank() -> SystemBuilder {
    SystemBuilder::new("tank")
        .update("sum", "force")
        .state(Variable::new("x").range(0, 4.0).equilibrium(1))
        .signal("u", "k*x + sum + load")
        .state(Variable::new("sum").range(-1, "1"))
        .constraint("force <= 9")
        .ranged_parameter(Variable::new("load").range(1, 3))
        .parameter("k", 2)
        .signal("force", String::from("u + x"))
        .derivative("x", "-force")
        .period(0.5)
}

#[track_caller]
fn assert_same(builder: SystemBuilder, text: &str) {
    let parts = |SystemFile { system, description, guess }| {
        let named = (system.name, system.states, system.ranged, system.constants, system.signals);
        format!("{:?}", (system.graph.nodes(), named, system.constraints, system.sampling, description, guess))
    };
    assert_eq!(parts(builder.build().unwrap()), parts(SystemFile::parse(text).unwrap()));
}

#[test]
fn it_gives_the_very_system_of_the_file() {
    assert_same(tank().held(Variable::new("u")), SAMPLED);
    let delayed = tank().held(Variable::new("u").range(-8, 8).unit("N")).delay(1).description("a \"tank\"\n");
    let text = SAMPLED.replace("\"u\" }", "\"u\", range = [-8, 8], unit = 'N' }");
    assert_same(delayed, &format!("description = \"a \\\"tank\\\"\\n\"\n{text}delay = 1"));
}

#[test]
fn it_takes_vectors_matrices_and_floats_by_their_shortest_digits() {
    let builder = SystemBuilder::new("a")
        .state(Variable::new("θ").size(2).range([-2, -1], ["1", "pi"]).unit(["m", "s"]))
        .parameter("A", [[0.1, 1e-7], [-3e22, 0.0]])
        .parameter("b", vec![0.1f32, 2.5])
        .derivative("θ", "A @ θ + b");
    let text = "name = 'a'\nstates = [{ name = 'θ', range = ['[-2, -1]', '[1, pi]'], unit = ['m', 's'] }]
        parameters = { A = '[0.1 1e-7; -3e22 0]', b = [0.1, 2.5] }\ndynamics.'θ' = 'A @ θ + b'";
    assert_same(builder, text);
}

#[test]
fn an_error_names_the_item() {
    let good = || tank().held(Variable::new("u")).description("two\nlines");
    let [parameter, signal] = [Item::Parameter, Item::Signal].map(|item| move |name: &str| item(name.into()));
    let cases = [
        (good().state(Variable::new("z").range(1, 0)).update("z", 0), Item::State("z".into()), "is empty"),
        (good().state(Variable::new("z").size(usize::MAX)), Item::State("z".into()), "`size`"),
        (good().state(Variable::new("z").range(0, 1)), Item::State("z".into()), "no derivative"),
        (good().parameter("p", f64::NAN), parameter("p"), "must be finite"),
        (good().parameter("p", [f64::NEG_INFINITY]), parameter("p"), "must be finite"),
        (good().parameter("p", Vec::<f64>::new()), parameter("p"), "at least one element"),
        (good().parameter("k", 3), parameter("k"), "defined once"),
        (good().parameter("p = 1 # ", 3), parameter("p = 1 # "), "can't be a name"),
        (good().parameter("p\n[signals]", 3), parameter("p\n[signals]"), ""),
        (good().ranged_parameter(Variable::new("p")), parameter("p"), "needs the key `range`"),
        (good().signal("a", "1 +\n2").signal("b", "1 +\nforse"), signal("b"), "did you mean `force`?"),
        (good().signal("a", "1\"\nb = \"2"), signal("a"), "unexpected"),
        (good().derivative("y", 0), Item::Derivative("y".into()), "is not a state"),
        (good().update("x", 0), Item::Update("x".into()), "has a derivative already"),
        (good().constraint("x > 1"), Item::Constraint("x > 1".into()), "`>=` or `<=`"),
        (good().period(-1), Item::Sampling, "positive"),
        (good().delay(5), Item::Sampling, "4"),
        (good().signal("idle", "x").held(Variable::new("idle")), Item::Held("idle".into()), "never reads it"),
        (SystemBuilder::new(&"n".repeat(201)), Item::Name, "at most 200 bytes"),
    ];
    for (builder, item, cause) in cases {
        let error = builder.build().unwrap_err();
        assert!(error.message.contains(cause) && error.to_string().starts_with(&format!("{item}: ")), "{error}");
        assert_eq!(error.item, Some(item));
    }
    let error = SystemBuilder::new("empty").build().unwrap_err();
    assert!(error.item.is_none() && error.message.contains("at least one state"), "{error}");
}

"""Each way to give a system yields the loop that was meant."""

import math
import pickle
import threading

import control
import numpy as np
import pytest
import roacert
import sympy
from roacert import Range, System
from sympy.physics.mechanics import dynamicsymbols

PLANE = {"a": (-1, 1), "b": Range(-2, 2, unit="m/s")}


def assert_rates(system, expected):
    """Through dV/dt, which is the model's rate along the gradient of V."""
    certificate = roacert.certify(system, method="quadratic", progress=False).certificate
    for x in np.random.default_rng(0).uniform(-0.9, 0.9, (20, len(system.states))):
        rate = np.ravel(expected(x)).astype(float)
        ahead, behind = certificate.value([x + 0.01 * rate, x - 0.01 * rate])
        assert np.isclose(certificate.v_dot(x), (ahead - behind) / 0.02, rtol=2e-3, atol=2e-3 * certificate.value(x))


def filled(x):
    rates = np.zeros(2)
    rates[0] = -x[0] + np.float64(0.5) * x[1] ** 3
    rates[1] -= np.tanh(x[1]) - -(x[0] ** 2) / 4
    return rates


def arm(x):
    mass = np.array([[2 + np.cos(x[1]), 0.3], [0.3, 1.0]])
    return np.linalg.solve(mass, -np.clip(x * [1, 3], -0.5, [0.4, np.inf])) - np.linalg.inv(mass.T) @ np.sin(x)


def varied(x):
    a, b = x
    table = np.interp(a, [-1, 0, 0.5], [1.0, 0, -2])
    gain = np.linalg.norm([a, b, 1]) + np.maximum(x, 0.1).sum() + 2**a + abs(b) + np.sqrt(np.array([2.0, a + 3]))[1]
    return [table - a / (1 + b * b), -gain * np.arctan(b) + np.array([[0.1, 0.0]]) @ x]


def long_sum(x):
    return -x * sum(0.001 * np.cos(0.001 * k * x[0]) for k in range(1500))


def jumping(x):
    gain = np.where((x > 0.3) | (x < -0.5), 2.0, 1.0) + 0.1 * np.sign(x - 0.2) + 0.1 * np.floor(3 * x + 0.5) ** 2
    return -x * (gain + (x + 0.2) % 0.7 + np.arctan2(x[0] - 0.4, x[1] - 3) ** 2)


@pytest.mark.parametrize("function", [filled, arm, varied, long_sum, jumping])
def test_a_traced_function_has_its_own_rates(function):
    assert_rates(System.build("f", PLANE, function), lambda x: np.hstack(function(x)))
    assert np.zeros(1).dtype == float and isinstance(np.sin, np.ufunc)


def test_a_disturbance_an_error_and_a_setpoint_reach_the_functions_that_name_them():
    system = System.build(
        "servo",
        {"x": Range(-2, 2, error=0.05)},
        lambda x, u, gust: u + gust,
        controller=lambda x, target: target - x,
        disturbances={"gust": (-0.1, 0.1)},
        setpoints={"target": (-1, 1)},
        period=0.1,
    )
    result = roacert.certify(system, progress=False)
    assert system.states == ("x", "target") and result.least_coverage > 0.8
    assert list(result.certificate.reached([[0.9, 0.8], [0.0, 0.8]])) == [True, False]
    assert 0 < result.recovery.seconds < 100


def test_other_threads_keep_their_numpy_during_a_trace():
    seen = []

    def function(x):
        thread = threading.Thread(target=lambda: seen.append(np.zeros(1).dtype))
        thread.start()
        thread.join()
        return -x

    System.build("f", PLANE, function)
    assert seen == [float]


def branching(x):
    if x[0] > 0:
        return -x
    return x


@pytest.mark.parametrize(
    ("function", "offset", "mend"),
    [
        (branching, 1, "np.clip"),
        (lambda x: [max(x[0], 0), x[1]], 0, "np.maximum"),
        (lambda x: [math.sin(x[0]), x[1]], 0, "in place of math's"),
        (lambda x: np.asarray(x, dtype=float), 0, "dtype=float"),
        (lambda x: np.fmod(x, 6.28), 0, "write `%`"),
    ],
)
def test_what_can_not_be_traced_is_blamed_on_its_line(function, offset, mend):
    with pytest.raises(roacert.TraceError) as caught:
        System.build("f", PLANE, function)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line) == (__file__, function.__code__.co_firstlineno + offset)
    assert mend in error.mend and f"line {error.line}" in str(error)


def test_sympy_keeps_exact_numbers_and_functions_of_time():
    theta, (k, u) = dynamicsymbols("theta"), sympy.symbols(r"\kappa_{p} u")
    omega = theta.diff()
    states = {theta: (-sympy.pi / 3, sympy.pi / 3), omega: (-2, 2)}
    rates = sympy.Matrix([omega, sympy.sin(theta) / 3 + u - (0.1 + 0.2) * omega * sympy.E])
    limit = sympy.Max(-1, sympy.Min(1, -k * theta))
    system = System.build("s", states, rates, controller={u: limit}, parameters={k: 2}, constraints=[theta <= 0.5])
    assert system.states == ("theta", "theta_dot")
    assert all(text in system.toml for text in ["pi/3", "0.30000000000000004", "kappa_p", "theta <= 0.5"])
    assert_rates(system, lambda x: [x[1], np.sin(x[0]) / 3 + np.clip(-2 * x[0], -1, 1) - 0.3 * x[1] * np.e])


def test_python_control_gives_a_plant_or_a_whole_loop():
    def update(t, x, u, params):
        return np.array([x[1], params["g"] * np.sin(x[0]) + u[0]])

    plant = control.nlsys(update, None, states=2, inputs=["u"], outputs=["p", "v"], params={"g": 1.0}, name="plant")
    gain = control.ss([], [], [], [[-3.0, -1.0]], inputs=["p", "v"], outputs=["wanted"], name="gain")
    limit = control.nlsys(None, lambda t, x, u, params: np.clip(u, -1, 1), inputs=["wanted"], outputs=["u"])
    whole = control.interconnect([limit, gain, plant], inplist=[], outlist=["p"], check_unused=False)

    def controller(x):
        return np.clip(-3 * x[0] - x[1], -1, 1)

    assert_rates(System.build("p", PLANE, plant, controller=controller), lambda x: update(0, x, [controller(x)], {"g": 1}))
    assert_rates(System.build("w", PLANE, whole, parameters={"g": 2}), lambda x: update(0, x, [controller(x)], {"g": 2}))

    driven = control.nlsys(lambda t, x, u, params: -x + np.sin(t), None, states=2, inputs=0)
    with pytest.raises(roacert.TraceError, match="depend on time"):
        System.build("t", PLANE, driven)
    stepped = control.nlsys(lambda t, x, u, params: x * x, None, states=2, inputs=0, dt=0.1)
    certificate = roacert.certify(System.build("d", PLANE, stepped), method="quadratic", progress=False).certificate
    assert certificate.period == pytest.approx(0.1)


def test_a_saved_system_gives_the_same_certificate(tmp_path):
    system = System.build(
        "digital",
        PLANE,
        lambda x, u, drag: [x[1], np.sin(x[0]) - drag * x[1] + u[0]],
        controller=lambda x, K: np.clip(-K @ x, -1, 1),
        parameters={"K": np.array([[3.0, 1.5]]), "drag": Range(0.1, 0.2)},
        constraints=lambda x: [x[0] + x[1] <= 1.5],
        period=0.01,
        delay=1,
        input_ranges=[(-1.1, 1.1)],
    )
    system.save(tmp_path / "a.toml")
    again = System.read(tmp_path / "a.toml")
    first, second = (roacert.certify(each, method="quadratic", progress=False).certificate for each in (system, again))
    assert first == second and first.states == ("a", "b", "u") and not first.differences(again)
    assert "clamp(-3.1*a" in "".join(first.differences(system.with_parameters(K=[[3.1, 1.5]])))


def test_a_policy_is_the_same_from_a_function_as_from_a_file(repository, tmp_path):
    folder = repository / "examples" / "policy"
    policy = roacert.Policy(folder / "pendulum-policy.onnx")
    system = System.build(
        "pendulum-policy",
        {"theta": Range("-pi", "pi", "rad"), "omega": Range(-8, 8, "rad/s")},
        lambda x, u, m, g, length, b: [x[1], (m * g * length * np.sin(x[0]) - b * x[1] + u[0]) / (m * length**2)],
        controller=lambda x: 0.5 * policy([np.cos(x[0]), np.sin(x[0]), x[1] / 8]),
        parameters={"m": 0.15, "length": 0.5, "g": 9.81, "b": 0.05},
        period=0.02,
    )
    certificate = roacert.Certificate.read(folder / "pendulum-policy.cert")
    for each in (system, System.read(folder / "pendulum-policy.toml")):
        each.save(tmp_path / "moved.toml")
        assert certificate.differences(System.read(tmp_path / "moved.toml")) == []


def test_a_refused_system_has_its_place_and_cause(tmp_path):
    (tmp_path / "a.toml").write_text('name = "a"\nstates = [{ name = "x", range = [-1, 1] }]\ndynamics.x = "-y"')
    with pytest.raises(roacert.SystemFileError) as caught:
        System.read(tmp_path / "a.toml")
    assert (caught.value.path, caught.value.line, caught.value.column) == (tmp_path / "a.toml", 3, 16)
    assert caught.value.cause.startswith("unknown name `y`")
    with pytest.raises(ValueError, match="gives 1 rates for 2 states"):
        System.build("f", PLANE, lambda x: -x[0])

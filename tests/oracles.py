"""The sources' equations in plain NumPy, for one pattern z at a time."""

from itertools import combinations

import numpy as np


def squash(name, x):
    return {
        "linear": lambda: x,
        "logistic": lambda: 1 / (1 + np.exp(-x)),
        "tanh": lambda: np.tanh(x),
        "softmax": lambda: np.exp(x) / np.exp(x).sum(),
        "signum": lambda: np.where(x < 0, -1.0, 1.0),
    }[name]()


def powers(z, exponents, distortion):
    return np.prod(z.astype(complex) ** exponents, axis=1) * complex(-1) ** distortion


def conjuncts(z, order):
    return [np.prod(each) for k in range(1, order + 1) for each in combinations(z, k)]


def punn(net, p, z):
    units = powers(z, p["exponents"], p.get("distortion", 0)) - p.get("hidden_bias", 0)
    return p["weights"] @ (np.r_[units.real, units.imag] if net.complex else units.real) + p["bias"]


def punn_dedicated(net, p, z):
    groups = powers(z, p["exponents"], p["distortion"]).real.reshape(-1, net.hidden)
    sums = p["direct"] @ z + (p["dedicated"] * groups).sum(1) + p["summing_bias"]
    return p["weights"] @ squash(net.activation, sums) + p["bias"] if net.summing else sums


def punn_layered(net, p, z):
    for k in [*(f"_{k}" for k in range(1, net.depth)), ""]:
        z = p["weights" + k] @ powers(z, p["exponents" + k], p["distortion" + k]).real + p["bias" + k]
    return z


def sigma_pi(net, p, z):
    terms = [np.prod(z[np.array(term) - 1]) for term in net.terms] or conjuncts(z, net.order)
    return p["weights"] @ terms + p["bias"]


def pi_sigma(net, p, z):
    return np.prod(p["factors"] @ z + p["thresholds"], axis=1)


def ridge_polynomial(net, p, z):
    networks = np.split(p["factors"] @ z + p["thresholds"], np.cumsum(range(1, net.order)), axis=1)
    return sum(np.prod(units, axis=1) for units in networks)


def functional_link(net, p, z):
    links = [conjuncts(z, net.order), *(z**k for k in range(2, net.powers + 1))]
    for name in net.functions:
        waves = range(1, net.harmonics + 1)
        links += [np.log(abs(z))] if name == "log" else [getattr(np, name)(k * np.pi * z) for k in waves]
    h = np.concatenate(links)
    h = squash(net.activation, p["hidden_weights"] @ h + p["hidden_bias"]) if net.hidden else h
    return p["weights"] @ h + p["bias"]


def second_order(net, p, z):
    n = len(z)
    nets = [w @ z for w in p.get("linear", [])] + [w[:n] @ z + w[n:] @ z**2 for w in p.get("squares", [])]
    for w in p.get("full", []):
        nets.append(w[:n] @ z + w[n : 2 * n] @ z**2 + w[2 * n :] @ [a * b for a, b in combinations(z, 2)])
    return p["weights"] @ squash(net.activation, nets + p["hidden_bias"]) + p["bias"]


def mlp(net, p, z):
    for k in ["", *(f"_{k}" for k in range(2, net.depth + 1))]:
        z = squash(net.activation, p["hidden_weights" + k] @ z + p["hidden_bias" + k])
    return p["weights"] @ z + p["bias"]


def rbf(net, p, z):
    responses = np.exp(-((z - p["centres"]) ** 2 / (2 * p["radii"] ** 2)).sum(1))
    return p["weights"] @ (responses / responses.sum() if net.normalized else responses) + p["bias"]


def outputs(net, params, x):
    """Rows × outputs, or None for a network that has no oracle here."""
    equation = globals().get(net.name)
    return equation and np.array([squash(net.output, equation(net, params, z)) for z in x])

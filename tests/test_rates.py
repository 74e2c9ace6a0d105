from math import log, sqrt

import mpmath
import numpy as np
import pytest
import sympy

import spikesym as ss


def flat(rates):
    return [value for terms in vars(rates).values() for value in terms.values()]


def test_denoising_rates_by_hand():
    rates = ss.rates.denoising([-300, 200, 170], [0.1, -0.6, 0.5], n=400, sigma=2, index=1)
    logarithm = log(400 * (300 / 170) * 300 / 30)
    assert rates.error == pytest.approx(
        {
            "own": 4 * 3 * log(400) / 30**2 * 0.6,
            "neighbours": 2 * sqrt(3 * logarithm) * (0.1 / 500 + 0.5 / 30),
            "noise": 2 * sqrt(logarithm) / 200,
        }
    )
    assert rates.plug_in_bias.total == pytest.approx(4 * 400 / 200**2 * 0.6)
    assert rates.lower_bound.total == pytest.approx(4 / 30**2 * 0.6 + 2 * 0.5 / 30 + 2 / 200)
    assert rates.conditions == pytest.approx(
        {
            "signal": 40 / 170,
            "rank": 3 * log(400) ** 2 / 400,
            "gap": 2 * sqrt(3) * log(400) / 30,
            "davis_kahan_gap": 40 / 30,
        }
    )
    assert "not intervals" in repr(rates)


def test_pca_rates_by_hand():
    # λ* is 50 and 20, so that the condition number is 2.5 and the gap 30.
    rates = ss.rates.pca([54, 24], [0.48, 0.6], n=900, p=400, sigma=2, index=1)
    assert rates.error == pytest.approx(
        {
            "own": 54 * 24 * 2 * log(900) / (30**2 * 900) * 0.6,
            "neighbours": 0.48 / (30 * 30) * sqrt(24 * 54 * 8.25 * log(900 * 2.5 * 50 / 30)),
            "noise": sqrt(54 * 4 * 2.5**2 * 2 / (20**2 * 900)) * log(900) ** 2,
        }
    )
    assert rates.plug_in_bias.total == pytest.approx(24 * 4 * 400 / (20**2 * 900) * 0.6)
    assert rates.lower_bound == pytest.approx(
        {
            "own": 54 * 24 / (30**2 * 900) * 0.6,
            "neighbours": sqrt(54 * 24) / (30 * 30) * 0.48,
            "noise": sqrt(24 * 4 / (20**2 * 900)) * 0.64,
        }
    )
    white = 4 * (4 / 9 + 2 / 3)
    assert rates.conditions == pytest.approx(
        {
            "signal": (50 * sqrt(2 / 900) + sqrt(50 * 4 * 4 / 9) + white) * log(900) ** 2 / 20,
            "gap": 54 * sqrt(2 / 900) * log(900) / 30,
            "sample_size": 54 * 24 / 30**2 / 900,
            "davis_kahan_gap": (20 / 30 + sqrt(20 * 4 * 4 / 9) + white) / 30,
        }
    )


def test_a_lone_spike_is_its_own_gap():
    size, n, sigma = sympy.symbols("lambda n sigma", positive=True)
    rates = ss.rates.denoising([size], [1], n, sigma)
    assert rates.lower_bound == {"own": sigma**2 / size**2, "neighbours": 0, "noise": sigma / size}


def test_the_routes_agree_and_floats_broadcast():
    floats = ss.rates.pca([54, 24], [0.5, 0.25], [900, 3600], 400)
    exact = ss.rates.pca([54, 24], ["1/2", "1/4"], sympy.Integer(3600), 400)
    digits = ss.rates.pca([54, 24], ["1/2", 0.25], 3600, 400, dps=40)
    for array, expr, number in zip(flat(floats), flat(exact), flat(digits), strict=True):
        assert array[1] == pytest.approx(float(expr), rel=1e-14)
        assert abs(sympy.Float(number, 45) / expr - 1).evalf(45) < 1e-39


def test_the_limiting_terms_are_what_the_spike_functions_give():
    alpha = np.array([4.0, 8.0, 1e9])
    c = ss.rates.marchenko_pastur_c(9 * ss.phi(alpha, 4), 4, sigma=3)
    assert c == pytest.approx(4 * alpha / ((alpha - 1) ** 2 - 4), rel=1e-13)
    assert ss.rates.marchenko_pastur_c(ss.phi(8, 0.25), 0.25) == pytest.approx(0.0410, abs=5e-5)
    theta = np.array([1.5, -2, 1e9])
    b = ss.rates.semicircle_b(60 * (theta + 1 / theta), 400, sigma=3)
    assert b == pytest.approx(1 / (theta**2 - 1), rel=1e-13)
    with mpmath.workdps(60):
        assert abs(ss.rates.semicircle_b(-50, 400, dps=50) * 3 - 1) < 1e-49
    assert ss.rates.semicircle_b(sympy.Integer(50), 400).equals(sympy.Rational(1, 3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda **dps: ss.rates.semicircle_b(-39, 400, **dps), "in the bulk"),
        (lambda **dps: ss.rates.marchenko_pastur_c(2, 0.25, **dps), "not above"),
        (lambda **dps: ss.rates.denoising([9, 9], [1, 0], 16, **dps).error.total, "tied"),
        (lambda **dps: ss.rates.denoising([9, 5], [1, 1], 16, **dps).error.total, "more than 1"),
        (lambda **dps: ss.rates.pca([9, 1], [1, 0], 16, 8, **dps).error.total, "not above"),
    ],
)
def test_undefined_values_are_nan_or_an_error(call, cause):
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        assert np.isnan(call())
    assert len(caught) == 1
    with pytest.raises(ValueError, match=cause):
        call(dps=20)


def test_bad_arguments():
    for arguments, message in [(([9], [1], -4), "positive"), (([9, 5], [1], 4), "one length")]:
        with pytest.raises(ValueError, match=message):
            ss.rates.denoising(*arguments)
    with pytest.raises(ValueError, match="no spike 1"):
        ss.rates.denoising([9], [1], 4, index=1)

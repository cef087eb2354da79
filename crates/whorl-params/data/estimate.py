"""Print rows of the tables here. Needs Sage, and malb/lattice-estimator (27a581bb) on PYTHONPATH.

    python estimate.py DIMENSION LOG2_Q SECRET LOG2_SIGMA [DIMENSION LOG2_Q SECRET LOG2_SIGMA ...]

SECRET is binary, ternary, binary:H (H ones) or ternary:H (H nonzero). Sigma is relative to the modulus.
A key with a stated weight also meets the two primal hybrid attacks, which take minutes.
"""

import math
import sys
from functools import partial

from estimator import LWE, ND, RC  # type: ignore[import-not-found]
from sage.all import RR, ZZ, log, oo  # type: ignore[import-not-found]


def estimate(dimension: int, log2_q: int, secret: str, log2_sigma: float) -> str:
    kind, _, weight = secret.partition(":")
    if not weight:
        key = {"binary": ND.Binary, "ternary": ND.Ternary}[kind]
    else:
        minus = {"binary": 0, "ternary": int(weight) // 2}[kind]
        key = ND.SparseTernary(int(weight) - minus, minus, dimension)
    noise = ND.DiscreteGaussian(RR(2) ** (log2_q + log2_sigma))
    problem = LWE.Parameters(n=dimension, q=ZZ(2) ** log2_q, Xs=key, Xe=noise, m=oo)
    attacks = [LWE.primal_usvp, LWE.primal_bdd, LWE.dual, LWE.dual_hybrid]
    if weight:
        attacks.append(partial(LWE.primal_hybrid, mitm=False, babai=False))
        attacks.append(partial(LWE.primal_hybrid, mitm=True, babai=True))
    costs = [attack(problem, red_cost_model=RC.MATZOV)["rop"] for attack in attacks]
    bits = [math.inf if cost == oo else float(log(cost, 2)) for cost in costs]
    figures = ",".join(f"{figure:.2f}" for figure in [min(bits), *bits])
    return f"{dimension},{log2_q},{secret},{log2_sigma},{figures}"


if __name__ == "__main__":
    words = sys.argv[1:]
    if not words or len(words) % 4:
        sys.exit(__doc__)
    for at in range(0, len(words), 4):
        n, q, distribution, sigma = words[at : at + 4]
        print(estimate(int(n), int(q), distribution, float(sigma)), flush=True)

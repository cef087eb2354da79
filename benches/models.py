"""Times one encrypted prediction on one thread, in g: the time of one batched gate.

Usage: models.py                    the models of docs/models.md
       models.py --bits PLOT.svg    agreement and time against bits; it needs matplotlib
       models.py --concrete PYTHON  in turns with Concrete ML, under an interpreter that has it
"""

import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn import datasets, ensemble, linear_model, neural_network, tree
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from unit import in_gates, secret, server

from whorl import ml

PEER_TURNS = 5
PLOTTED_BITS = [3, 4, 5, 6, 8, 10, 12]

CANCER, DIGITS = datasets.load_breast_cancer, datasets.load_digits
MODELS: dict[str, tuple[Callable[..., Any], Any]] = {
    "logistic": (CANCER, make_pipeline(StandardScaler(), linear_model.LogisticRegression())),
    "tree": (CANCER, tree.DecisionTreeClassifier(max_depth=5, random_state=0)),
    "boosting": (CANCER, ensemble.GradientBoostingClassifier(n_estimators=50, max_depth=3, random_state=0)),
    "forest": (DIGITS, ensemble.RandomForestClassifier(100, max_depth=6, random_state=0)),
    "mlp": (DIGITS, neural_network.MLPClassifier((32,), max_iter=300, random_state=0)),
}


class Trial:
    """A fitted and compiled model, with its held-back rows."""

    def __init__(self, name: str, **settings: Any) -> None:
        load, fitted = MODELS[name]
        rows, self.held, labels, _ = train_test_split(*load(return_X_y=True), random_state=0)
        self.model = ml.compile(fitted.fit(rows, labels), rows, **settings)
        self.agreement = (self.model.simulate(self.held) == fitted.predict(self.held)).mean()
        # The first run prepares the key.
        self.seconds(0)

    def seconds(self, row: int) -> float:
        request = self.model.encrypt(secret, self.held[row])
        start = time.perf_counter()
        result = self.model.run(server, request, threads=1, progress=False)
        seconds = time.perf_counter() - start
        assert self.model.decrypt(secret, result) == self.model.simulate(self.held[row])
        return seconds


def costs() -> None:
    print(
        "| Model | Agreement | ms | g | g for the class alone | Bytes up | Bytes down |\n" + "|---" * 7 + "|"
    )
    for name in MODELS:
        trial = Trial(name)
        seconds, gates = in_gates(trial.seconds, 5)
        _, for_class = in_gates(Trial(name, reveal="class").seconds, 3)
        report = trial.model.report
        assert report is not None
        times = f"{seconds * 1e3:,.1f} | {gates:,.1f} | {for_class:,.0f}"
        sizes = f"{report.bytes_to_server:,} | {report.bytes_to_client:,}"
        print(f"| {name} | {trial.agreement:.1%} | {times} | {sizes} |")


def plot(path: str) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for name in ("logistic", "boosting", "forest", "mlp"):
        trials = [Trial(name, bits=bits) for bits in PLOTTED_BITS]
        left.plot(PLOTTED_BITS, [100 * trial.agreement for trial in trials], "o-", label=name)
        right.semilogy(PLOTTED_BITS, [in_gates(trial.seconds, 1)[1] for trial in trials], "o-")
    left.set(xlabel="bits", ylabel="held-back rows with the float class, %", ylim=(85, 100.5))
    right.set(xlabel="bits", ylabel="one prediction on one thread, g")
    left.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def against_concrete(python: str) -> None:
    print("| Model | Concrete ML | whorl | Ratio |\n|---|---|---|---|")
    for name in ("logistic", "tree", "boosting"):
        command = [python, str(Path(__file__).with_name("concrete_peer.py")), name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            assert peer.stdin and peer.stdout
            assert peer.stdout.readline() == "ready\n"
            trial, turns = Trial(name), []
            for row in range(PEER_TURNS):
                print(row, file=peer.stdin, flush=True)
                turns.append((float(peer.stdout.readline()), trial.seconds(row)))
        theirs, ours = (statistics.median(side) for side in zip(*turns, strict=True))
        ratio = statistics.median(theirs / ours for theirs, ours in turns)
        print(f"| {name} | {theirs * 1e3:,.1f} ms | {ours * 1e3:,.1f} ms | {ratio:,.1f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    match sys.argv[1:]:
        case []:
            costs()
        case ["--bits", path]:
            plot(path)
        case ["--concrete", python]:
            against_concrete(python)
        case _:
            sys.exit(__doc__)

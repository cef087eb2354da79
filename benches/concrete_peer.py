"""Concrete ML's side of `models.py --concrete`. It reads row numbers, and prints each run's seconds.

It has its default precision and failure rate, and all cores. Only the server's work is timed.
"""

import sys
import time

from concrete.ml.sklearn import DecisionTreeClassifier, LogisticRegression, XGBClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

MODELS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(max_depth=5, random_state=0),
    "boosting": XGBClassifier(n_estimators=50, max_depth=3, random_state=0),
}

model = MODELS[sys.argv[1]]
rows, held, labels, _ = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
scaler = StandardScaler().fit(rows)
rows, held = scaler.transform(rows), scaler.transform(held)
circuit = model.fit(rows, labels).compile(rows)
circuit.keygen()


def seconds(row: int) -> float:
    request = circuit.encrypt(model.quantize_input(held[[row]]))
    start = time.perf_counter()
    result = circuit.run(request)
    elapsed = time.perf_counter() - start
    probabilities = model.post_processing(model.dequantize_output(circuit.decrypt(result)))
    assert probabilities.argmax() == model.predict(held[[row]])[0]
    return elapsed


# The first run prepares the keys.
seconds(0)
print("ready", flush=True)
for line in sys.stdin:
    print(seconds(int(line)), flush=True)

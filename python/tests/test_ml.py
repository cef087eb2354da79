"""Compiled models against the float ones, on held-back rows of scikit-learn's bundled sets."""

import json
import os
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import (
    datasets,
    ensemble,
    impute,
    linear_model,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import whorl
from whorl import ml

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the calibrated range", "ignore:.*converge")

SETS = ["breast_cancer", "wine", "digits", "diabetes"]
# Each with its classifier, its regressor and whether it is fitted after a scaler.
MODELS = {
    "linear": (linear_model.LogisticRegression, linear_model.LinearRegression, True),
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, False),
    "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, False),
    "boosting": (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor, False),
    "histogram": (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor, False),
    "xgboost": (xgboost.XGBClassifier, xgboost.XGBRegressor, False),
    "lightgbm": (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, False),
    "mlp": (neural_network.MLPClassifier, neural_network.MLPRegressor, True),
}
# The long run takes every model at its default size on every set.
IS_LONG = bool(os.environ.get("WHORL_LONG"))
SMALLER = {"n_estimators": 10, "hidden_layer_sizes": (8,)}


def split(name, **keywords):
    return train_test_split(*getattr(datasets, f"load_{name}")(return_X_y=True, **keywords), random_state=0)


def fit(kind, name, X, y):
    classifier, regressor, is_scaled = MODELS[kind]
    model = (regressor if name == "diabetes" else classifier)()
    settings = {"random_state": 0} | ({} if IS_LONG else SMALLER)
    settings |= {"max_iter": 10} if kind == "histogram" and not IS_LONG else {}
    model.set_params(**{key: value for key, value in settings.items() if key in model.get_params()})
    if kind == "lightgbm":
        model.set_params(verbose=-1)
    return (make_pipeline(preprocessing.StandardScaler(), model) if is_scaled else model).fit(X, y)


def encrypted(model, keys, rows, **keywords):
    secret, server = keys
    return model.decrypt(secret, model.run(server, model.encrypt(secret, rows)), **keywords)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("name", SETS if IS_LONG else ["wine", "diabetes"])
def test_models_agree_with_the_float_ones_and_encryption_with_simulation(kind, name, gate):
    X, held, y, truth = split(name)
    fitted = fit(kind, name, X, y)
    model = ml.compile(fitted, X)
    found, wanted = model.simulate(held), fitted.predict(held)
    if name == "diabetes":
        figure = r2_score(truth, wanted) - r2_score(truth, found)
        assert figure <= 0.01 and r2_score(wanted, found) > 0.95
    else:
        figure = (found == wanted).mean()
        assert figure >= 0.98
        assert abs(model.simulate(held, output="probabilities") - fitted.predict_proba(held)).mean() < 0.01
    print(f"{name} {kind} {figure:.4f}", model.report.bootstraps, f"{model.report.seconds:.3f}")
    assert model.report.agreement >= 0.98
    assert (
        encrypted(model, gate, held[:2], output="scores") == model.simulate(held[:2], output="scores")
    ).all()


@pytest.mark.parametrize(
    "fitted",
    [
        neural_network.MLPClassifier((12, 8), activation=activation, random_state=0, max_iter=400)
        for activation in ("relu", "tanh", "logistic", "identity")
    ]
    + [
        svm.LinearSVC(),
        linear_model.RidgeClassifier(),
        linear_model.SGDClassifier("log_loss", random_state=0),
    ]
    + [xgboost.XGBClassifier(n_estimators=5), ensemble.ExtraTreesClassifier(10, random_state=0)],
    ids=lambda model: type(model).__name__ + getattr(model, "activation", ""),
)
def test_other_models_after_other_scalers_with_named_classes(fitted):
    X, held, y, _ = split("wine")
    labels = (
        y if isinstance(fitted, xgboost.XGBClassifier) else np.array(["barolo", "=grignolino", "barbera"])[y]
    )
    fitted = make_pipeline(preprocessing.MinMaxScaler(), preprocessing.RobustScaler(), fitted).fit(X, labels)
    assert (ml.compile(fitted, X).simulate(held) == fitted.predict(held)).mean() >= 0.97


def test_regressions_with_links_offsets_and_several_targets():
    X, held, y, _ = split("diabetes")
    both = np.c_[y, 1e6 - y / 10]
    for fitted, target in [
        (linear_model.PoissonRegressor(alpha=0.01), y),
        (linear_model.Ridge(), both),
        (ensemble.RandomForestRegressor(5, max_depth=4, random_state=0), both),
        (xgboost.XGBRegressor(n_estimators=5, objective="count:poisson"), y),
    ]:
        fitted.fit(X, target)
        assert r2_score(fitted.predict(held), ml.compile(fitted, X).simulate(held)) > 0.99, fitted
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y > 150), 5)
    found = ml.compile(booster, X).simulate(held, output="probabilities")[:, 1]
    assert abs(found - booster.predict(held)).mean() < 0.002


@pytest.mark.parametrize("name", ["breast_cancer", "wine"])
@pytest.mark.parametrize("kind", ["linear", "forest"])
def test_the_server_can_find_the_class_itself(kind, name, gate):
    X, held, y, _ = split(name)
    fitted = fit(kind, name, X, y)
    model = ml.compile(fitted, X, reveal="class")
    assert (model.simulate(held) == ml.compile(fitted, X).simulate(held)).all()
    assert (encrypted(model, gate, held[:2]) == model.simulate(held[:2])).all()
    for output in ("scores", "probabilities"):
        with pytest.raises(whorl.Error, match="only the class"):
            model.simulate(held, output=output)


def test_a_linear_model_takes_no_bootstrap_and_its_report_has_the_real_sizes(gate):
    X, held, y, _ = split("breast_cancer")
    model, (secret, server) = ml.compile(fit("linear", "", X, y), X), gate
    assert model.report.bootstraps == 0
    (request,) = model.encrypt(secret, held[0])
    (result,) = model.run(server, model.encrypt(secret.public_key(), held[0]))
    assert model.report.bytes_to_server == pytest.approx(len(request.to_bytes()), rel=0.02)
    assert model.report.bytes_to_client == pytest.approx(len(result.to_bytes()), rel=0.02)


def test_missing_values_go_where_the_float_model_sends_them(gate):
    X, held, y, _ = split("breast_cancer")
    for rows in (X, held):
        rows[np.random.default_rng(1).random(rows.shape) < 0.2] = np.nan
    imputing = make_pipeline(
        preprocessing.StandardScaler(), impute.SimpleImputer(), linear_model.LogisticRegression()
    )
    for fitted in [
        imputing.fit(X, y),
        *(fit(kind, "", X, y) for kind in ("forest", "histogram", "xgboost", "lightgbm")),
    ]:
        model = ml.compile(fitted, X)
        assert abs(model.simulate(held, output="probabilities") - fitted.predict_proba(held)).mean() < 0.003
    assert (
        encrypted(model, gate, held[:2], output="scores") == model.simulate(held[:2], output="scores")
    ).all()


@pytest.fixture(scope="module")
def named():
    X, held, y, _ = split("wine", as_frame=True)
    fitted = fit("linear", "wine", X, y.map({0: "barolo", 1: "=grignolino", 2: "barbera"}))
    return ml.compile(fitted, X), fitted, held


def test_features_are_matched_by_name(named):
    model, fitted, held = named
    wanted = fitted.predict(held).tolist()
    backwards = held[held.columns[::-1]]
    for rows in (backwards, backwards.to_dict("list"), backwards.to_dict("records"), held.values.tolist()):
        assert model.simulate(rows).tolist() == wanted
    assert model.simulate(backwards.iloc[3]).tolist() == wanted[3:4]
    assert model.simulate(held[:0]).shape == (0,)


def test_bad_input_is_refused_by_name(named):
    model, fitted, held = named
    X, y = held.values, fitted.predict(held)
    for call, cause in [
        (lambda: ml.compile(linear_model.Ridge(), X), "Ridge is not fitted"),
        (
            lambda: ml.compile(neighbors.KNeighborsClassifier().fit(X, y), X),
            "KNeighborsClassifier is not supported",
        ),
        (
            lambda: ml.compile(make_pipeline(preprocessing.Normalizer(), svm.LinearSVC()).fit(X, y), X),
            "Normalizer",
        ),
        (lambda: ml.compile(len, X), "not supported"),
        (lambda: ml.compile(fitted, X[:, 1:]), "12 features, and the model takes 13"),
        (lambda: ml.compile(fitted, held.assign(ash=np.nan)), "'ash'"),
        (lambda: ml.compile(fitted, held, bits=40), "bits must be"),
        (lambda: model.simulate(held.rename(columns={"ash": "dust"})), "'ash'"),
        (lambda: model.simulate(held.assign(target=1)), "'target'"),
        (lambda: model.simulate(held.assign(hue=pd.NA)), 'feature "hue": the value is missing'),
        (lambda: model.simulate(np.ma.masked_all((1, 13))), "missing"),
        (lambda: model.simulate(held.assign(hue=np.inf)), "infinite"),
        (lambda: model.simulate(held.assign(hue="1")), "'hue'.*numbers"),
        (lambda: model.simulate([[1] * 13, [1] * 12]), "same count"),
        (lambda: ml.Model(model.client, ml.compile(fitted, held).server), "both parts of one"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            call()


def test_values_outside_the_calibrated_range_are_clipped_and_counted(named):
    model, _, held = named
    rows = pd.DataFrame([held.median()] * 3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.simulate(rows)
    rows["ash"] = [-1e9, 1e3, 1e300]
    with pytest.warns(whorl.Warning, match='3 of the 39 values .* 3 of "ash"'):
        scores = model.simulate(rows, output="scores")
    assert (scores[1] == scores[2]).all() and (scores[0] != scores[1]).any()


def test_a_result_is_no_input_and_another_models_rows_are_refused(named, gate):
    (model, fitted, held), (secret, server) = named, gate
    other = ml.compile(fitted, held)
    with pytest.raises(whorl.Error, match="x0"):
        other.run(server, model.encrypt(secret, held[:1]))
    result = model.run(server, model.encrypt(secret, held[:1]))
    with pytest.raises(whorl.Error, match="both parts of one"):
        other.decrypt(secret, result)
    with pytest.raises(whorl.Error):
        whorl.table.join_rows(result, result).fold("sum", server)


def test_the_clients_part_says_nothing_of_the_weights(tmp_path):
    X, _, y, _ = split("wine")
    bodies = []
    for labels in (y, y[::-1]):
        ml.compile(fit("forest", "wine", X, labels), X).save(tmp_path)
        data = (tmp_path / "client.model").read_bytes()
        body, _ = json.JSONDecoder().raw_decode(data[data.index(b'{"features"') :].decode("latin-1"))
        bodies.append(body)
    assert bodies[0]["features"] == bodies[1]["features"]
    assert set(bodies[0]) == {"features", "is_named", "readout"}


def test_the_command_runs_a_saved_model_on_a_csv_file(named, gate, python, tmp_path):
    (model, fitted, held), (secret, server) = named, gate
    model.save("wine")
    secret.save("secret.key"), server.save("server.key")
    held[held.columns[::-1]].assign(note="a;b").to_csv("rows.csv", sep=";", decimal=",", encoding="utf-8-sig")

    def command(line):
        return python("-m", "whorl", *line.split())

    command("model encrypt wine/client.model rows.csv -k secret.key -o in.ct")
    command("run wine/server.model in.ct -k server.key -o out.ct --shrink")
    printed = command("model decrypt wine/client.model out.ct -k secret.key")
    assert printed == command("model eval wine/client.model rows.csv --server wine/server.model --clear")
    (tmp_path / "out.csv").write_text(printed)
    found = pd.read_csv("out.csv")
    assert found.prediction.tolist() == [label.replace("=", "'=") for label in fitted.predict(held)]
    assert abs(found.iloc[:, 1:].values - fitted.predict_proba(held)).mean() < 0.01
    assert (ml.load("wine").simulate("rows.csv") == fitted.predict(held)).all()

"""Draw what α, scale and policy do, and what it costs to train and serve differently."""

import argparse
from typing import Any

import numpy as np

from common import add_recordings, examples_of, folds, labelled_frames, run
from onnorm import Pipeline
from onnorm_host import outputs
from onnorm_host.errors import UserError, require
from onnorm_host.plot.output import add_picture_arguments, new_figure, save_picture

RATE = 100
ALPHAS = (0.001, 0.01, 0.1)
SCALINGS: dict[str, dict[str, Any]] = {
    "none": {},
    "frozen": {"scale": "samples", "policy": "frozen"},
    "adaptive\nα = 0.001": {"scale": "samples", "alpha": 0.001},
    "adaptive\nα = 0.01": {"scale": "samples", "alpha": 0.01},
}


def response(signal: np.ndarray, **settings: Any) -> np.ndarray:
    """The times and values of a one-column pipeline's ready rows."""
    pipeline = Pipeline({"channels": ["x"], "rate_hz": RATE, **settings})
    rows = np.array(pipeline.transform(signal.round().astype(int).tolist()))
    return (rows[rows[:, 1] == 1][:, ::2] / [RATE, 1]).T


def step_responses() -> dict[str, np.ndarray]:
    """The mean score of each 0.1 s, as noise shifts by 5σ at 30 s."""
    signal = np.random.default_rng(0).normal(0, 100, 60 * RATE)
    signal[30 * RATE :] += 500
    settings = {"features": ["mean"], "window": 10}
    return {f"α = {alpha}": response(signal, alpha=alpha, **settings) for alpha in ALPHAS}


def gain_responses() -> dict[str, np.ndarray]:
    """The `std` column, as noise doubles at 120 s."""
    signal = np.random.default_rng(0).normal(0, 100, 240 * RATE)
    signal[120 * RATE :] *= 2
    choices: dict[str, dict[str, Any]] = {
        "features, learn": {"scale": "features", "policy": "learn", "learn_s": 60},
        "features, adaptive": {"scale": "features"},
        "samples, adaptive": {"scale": "samples"},
    }
    settings = {"features": ["std"], "window": RATE, "hop": RATE}
    return {name: response(signal, **settings, **choice) for name, choice in choices.items()}


def mixing(frames: Any) -> np.ndarray:
    """Balanced accuracy on unseen people, indexed by the scaling in training and in service."""
    from onnorm_host.training import PipelineTransformer

    forest = require("sklearn.ensemble", "train").RandomForestClassifier(50, random_state=0)
    configs = [{"preset": "activity", **scaling} for scaling in SCALINGS.values()]
    tables: list[Any] = [None] * len(configs)
    truths, guesses = [], list[Any]()  # guesses: by fold, training, service and row
    for known, unseen in folds(frames):
        for i, config in enumerate(configs):
            if tables[i] is None or config.get("policy") == "frozen":  # constants: of `known` only
                tables[i] = examples_of(PipelineTransformer(config).fit(known), frames)
        labels = min((labels for _, labels in tables), key=len)  # rows that are ready in all
        train, test = (labels.index.intersection(part.index) for part in (known, unseen))
        truths.append(labels[test])
        guesses.append([])
        for trained, _ in tables:
            forest.fit(trained.loc[train], labels[train])
            guesses[-1].append([forest.predict(served.loc[test]) for served, _ in tables])
    score, truth = require("sklearn.metrics", "train").balanced_accuracy_score, np.hstack(truths)
    return np.array([[score(truth, cell) for cell in row] for row in np.concatenate(guesses, 2)])


def draw(figure: Any, accuracy: np.ndarray, source: str) -> None:
    panels = figure.subplot_mosaic("am;sm", width_ratios=[1.15, 1])
    for axes, curves, title, label in (
        (panels["a"], step_responses(), "α: the signal shifts by 5σ at 30 s", "score"),
        (panels["s"], gain_responses(), "scale, policy: noise doubles at 120 s", "x_std"),
    ):
        for name, (seconds, values) in curves.items():
            axes.plot(seconds, values, linewidth=0.9, label=name)
        axes.set(title=title, xlabel="time (s)", ylabel=label)
        axes.legend(frameon=False)
    panels["a"].set_xlim(20, 60)

    axes, places = panels["m"], range(len(SCALINGS))
    axes.imshow(accuracy, "Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(accuracy):
        style = {"color": "white" if value > 0.55 else "black", "ha": "center", "va": "center"}
        axes.text(column, row, f"{value:.2f}", weight="bold" if row == column else None, **style)
    axes.set_xticks(places, SCALINGS)
    axes.set_yticks(places, SCALINGS)
    axes.set(title=f"Balanced accuracy on {source}", xlabel="served with", ylabel="trained with")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_recordings(parser)
    add_picture_arguments(parser, "choosing.png")
    args = parser.parse_args()
    outputs.check(args.output, args.force)
    figure = new_figure(11, 5.2)

    frames = labelled_frames(args, "activity")
    if frames.person.nunique() < 2:
        raise UserError("nobody is left to test on; give recordings of two people or more")
    accuracy = mixing(frames)
    names = [name.replace("\nα = ", " ") for name in SCALINGS]
    print("trained, served:" + "".join(f"{name:>16}" for name in names))
    for name, row in zip(names, accuracy, strict=True):
        print(f"{name:16}" + "".join(f"{value:16.2f}" for value in row))
    draw(figure, accuracy, "unseen people" if args.files else "generated motion")
    save_picture(figure, args.output, args.force)


if __name__ == "__main__":
    run(main)

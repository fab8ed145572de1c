"""Train a random forest on labelled recordings, and export it for activity_main.py."""

import argparse
import copy
import json
from pathlib import Path
from typing import Any

import numpy as np

from activity_main import Model
from common import add_recordings, examples_of, folds, labelled_frames, run
from onnorm_host import config, outputs
from onnorm_host.errors import require


def train(settings: Any, frames: Any) -> tuple[Any, Any]:
    """A fitted transformer, and a forest over the very integers that `feed` leaves in `rows`."""
    from onnorm_host.training import PipelineTransformer

    transformer = PipelineTransformer(settings, output="words").fit(frames)
    forest = require("sklearn.ensemble", "train").RandomForestClassifier(
        n_estimators=15, max_leaf_nodes=48, bootstrap=False, class_weight="balanced", random_state=0
    )
    return transformer, forest.fit(*examples_of(transformer, frames))


def export(forest: Any, fingerprint: str) -> str:
    """A line of JSON that names the pipeline and the labels, then emlearn's CSV."""
    with np.errstate():  # importing emlearn makes all of NumPy raise on underflow
        emlearn = require("emlearn", "examples")
    forest = copy.deepcopy(forest)
    for tree in forest.estimators_:
        # scikit-learn goes left if x <= t, and emlearn if x < t. For integers, this joins them.
        tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1
    trees = emlearn.convert(forest, dtype="int32_t").save(name="activity", format="csv")
    facts = {"format": 1, "fingerprint": fingerprint, "labels": list(forest.classes_)}
    return "\n".join([json.dumps(facts), *trees.splitlines(), ""])


def accuracy(settings: Any, frames: Any) -> float:
    """Balanced accuracy on people whom the model has not seen, through the board's own code."""
    truths, guesses = [], []
    for known, unseen in folds(frames):
        transformer, forest = train(settings, known)
        model = Model(iter(export(forest, transformer.fingerprint_).splitlines()))
        rows, labels = examples_of(transformer, unseen)
        truths += list(labels)
        guesses += [model.predict([0, 1, *row]) for row in rows.to_numpy().tolist()]
    return require("sklearn.metrics", "train").balanced_accuracy_score(truths, guesses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_recordings(parser)
    parser.add_argument("--config", metavar="C", default="activity", help="a JSON file or a preset")
    parser.add_argument("-o", "--output", metavar="FOLDER", type=Path, default=Path("activity"))
    outputs.add_force_argument(parser)
    args = parser.parse_args()
    args.output.mkdir(exist_ok=True)
    model_path, config_path = args.output / "model.txt", args.output / "config.json"
    for path in (model_path, config_path):
        outputs.check(path, args.force, [args.config])

    frames = labelled_frames(args, args.config)
    if frames.person.nunique() > 1:
        print(f"balanced accuracy on unseen people: {accuracy(args.config, frames):.3f}")
    else:
        print("the model is untested: give recordings of two people or more")
    transformer, forest = train(args.config, frames)
    with outputs.replacing(model_path, args.force) as file:
        file.write(export(forest, transformer.fingerprint_).encode())
    config.save(transformer.config_, config_path, args.force)
    print(f"wrote {model_path} and {config_path}, with fingerprint {transformer.fingerprint_}")


if __name__ == "__main__":
    run(main)

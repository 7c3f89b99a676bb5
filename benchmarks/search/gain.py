"""By how much does a feature engineer lower a fixed model's loss on unseen rows, and at what cost?

    python benchmarks/search/gain.py FOLDER --model trees --seeds 5
    python benchmarks/search/gain.py FOLDER --engineer openfe --tables titanic diamonds

FOLDER holds CSV files and a datasets.json that lists, for each, its name, file, target and task, and optionally its
separator, columns to drop, and integer columns that are codes. OpenFE needs an environment of its own, with
scikit-learn<1.6, pandas<2.2, numpy<2 and lightgbm<4.6, and TabPrep one with autogluon.features.
"""

import argparse
import os
import time
import warnings

import numpy as np
from engineers import ENGINEERS
from protocol import JUDGES, plain_columns, problems

# One table may count for only so much in a mean.
LIMITS = {"trees": (-20, 20), "linear": (-20, 100)}


def measure(problem, engineer, model):
    """The gain in percent, the CPU and wall seconds, and the number of features. A failure counts as no gain."""
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    try:
        train, test = ENGINEERS[engineer](problem, model)
    except (Exception, SystemExit) as failure:
        print(f"{problem.name}: {engineer} failed with {failure!r:.100}")
        return 0.0, np.nan, np.nan, np.nan
    cpu, wall = sum(os.times()[:4]) - cpu, time.perf_counter() - wall
    judge = JUDGES[model]
    return 100 - 100 * judge(problem, train, test) / judge(problem, *plain_columns(problem)), cpu, wall, train.shape[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--model", choices=JUDGES, default="trees")
    parser.add_argument("--engineer", choices=ENGINEERS, default="featsmith")
    parser.add_argument("--tables", nargs="*", default=())
    parser.add_argument("--seeds", type=int, default=1, help="the number of splits to average over")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Table | Gain | Gain by split | CPU seconds | Seconds | Columns |\n| --- | --: | --- | --: | --: | --: |")
    gains = []
    for splits in zip(*(problems(options.folder, options.tables, seed) for seed in range(options.seeds)), strict=True):
        runs = np.array([measure(problem, options.engineer, options.model) for problem in splits])
        gain, cpu, wall, columns = runs.mean(axis=0)
        gains.append(runs[:, 0])
        each = " ".join(f"{value:+.1f}" for value in runs[:, 0])
        widths = f"{splits[0].train.shape[1]} to {columns:.0f}"
        print(f"| {splits[0].name} | {gain:+.1f}% | {each} | {cpu:.1f} | {wall:.1f} | {widths} |", flush=True)
    counted = np.clip(gains, *LIMITS[options.model])
    print(f"| mean | {counted.mean():+.2f}% | {' '.join(f'{value:+.2f}' for value in counted.mean(axis=0))} | | | |")


if __name__ == "__main__":
    main()

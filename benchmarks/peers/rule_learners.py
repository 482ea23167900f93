"""RIPPER and FIGS on the folds in a folder: for each table, the mean accuracy and processor time of each."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import FIGSClassifier
from threadpoolctl import threadpool_limits
from wittgenstein import RIPPER


def scores(make, x, y, folds):
    results = []
    for fold in np.unique(folds):
        train, model = folds != fold, make()
        start = time.process_time()
        model.fit(x[train], y[train])
        seconds = time.process_time() - start
        results.append((np.mean(np.array(model.predict(x[~train])) == y[~train]), seconds))
    return np.mean(results, axis=0).tolist()


def compare(path, most):
    frame = pd.read_json(path, orient="records", convert_dates=False, dtype=False)
    y, folds = frame.pop("label").to_numpy(), frame.pop("fold").to_numpy()
    text = frame.select_dtypes(exclude="number").columns
    # Neither takes missing values, and FIGS takes only numbers.
    frame = frame.fillna(dict.fromkeys(text, "missing") | frame.drop(columns=text).median().fillna(0).to_dict())
    frame[text] = frame[text].astype(str).astype(object)
    found = {"FIGS": scores(lambda: FIGSClassifier(max_rules=most), pd.get_dummies(frame).to_numpy(float), y, folds)}
    if y.max() == 1:  # RIPPER takes two classes, and writes rules for the rarer
        rare = (y == np.bincount(y).argmin()).astype(int)
        found["RIPPER"] = scores(lambda: RIPPER(max_rules=most, random_state=0), frame, rare, folds)
    return found


warnings.simplefilter("ignore")
threadpool_limits(1)
print(json.dumps({path.stem: compare(path, int(sys.argv[2])) for path in sorted(Path(sys.argv[1]).glob("*.json"))}))
